# Three sites with unlike rows each send 2 of a gradient's 12 entries.
cases:
  error_feedback:
    sites:
      input: error_feedback/sites.libsvm
      workers: 3
      compressor: topk:2
      method: ef21
