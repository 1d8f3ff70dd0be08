"""The semidiscrete_ot study."""
