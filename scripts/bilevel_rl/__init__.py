"""The steps of the bilevel reinforcement learning study."""
