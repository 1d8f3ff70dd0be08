# Two replicas of two stages, on a made-up logbook. Without `method`, exact takeover and dropping
# the replica meet the same trace.
cases:
  mecefo:
    logbook:
      input: asgo/logbook.jsonl
      trace: mecefo/outage.csv
      method: mecefo
      steps: 20
      batch: 2
      context: 32
      evaluation_windows: 16
