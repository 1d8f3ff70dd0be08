# A denoiser that blurs its choice among eight modes, and a rule that tells stray samples.
cases:
  rods:
    ring:
      input: rods/ring.py:denoise
      shape: [2]
      labels: rods/ring.py:stray
      samples: 500
      calibration: 500
