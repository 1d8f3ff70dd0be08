# Made-up reviews in which cafes are praised and garages blamed; the test file has it the other way
# round. Without `model` it is distilgpt2, and without `method` LoRA and full fine-tuning compete.
cases:
  cdro:
    reviews:
      input: cdro/reviews.jsonl
      test: cdro/shifted.csv
      model: builtin
      method: cdro
      rates: 0.01
