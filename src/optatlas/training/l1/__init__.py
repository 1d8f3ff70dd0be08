"""AdamW in the l1 norm (Li, Dong and Lin, arXiv 2505.11840): its theorem, and a gradient probe."""
