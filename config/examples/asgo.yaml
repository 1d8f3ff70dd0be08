# ASGO on a made-up logbook. Without `method`, Muon and AdamW are tuned and ranked beside it.
cases:
  asgo:
    logbook:
      input: asgo/logbook.jsonl
      method: asgo
      steps: 30
      context: 32
      tuning: {trials: 2}
