# Which moulded parts have a defect? A logistic model of 130 simulated ones.
cases:
  online_to_batch:
    parts:
      input: online_to_batch/parts.csv
      target: defect
      scale: true
