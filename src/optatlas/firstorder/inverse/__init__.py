"""Linear inverse problems: SGD with vanishing Tikhonov regularisation, and its rivals."""
