"""First-order bilevel optimisation: generic problems, reward design and preference learning."""
