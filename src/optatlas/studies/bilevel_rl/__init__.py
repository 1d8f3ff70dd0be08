"""The bilevel_rl study."""
