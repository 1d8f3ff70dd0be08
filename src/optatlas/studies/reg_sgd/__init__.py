"""The reg_sgd study."""
