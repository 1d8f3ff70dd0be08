"""Compressed gradient descent and error feedback: tight rates, certificates and an advisor
(Berg Thomsen, Taylor and Dieuleveut, arXiv 2506.05271)."""
