# Density and noise of everyday AdamW's gradients on a made-up logbook.
cases:
  adamw_l1:
    logbook:
      input: asgo/logbook.jsonl
      method: adamw
      steps: 30
      context: 32
      every: 3
      averages: 3
      average: 8
