"""Neural time steppers for PDEs, and whether they beat the solver that taught them."""
