"""Steps of the reg_sgd study."""
