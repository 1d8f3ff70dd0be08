"""Priced menus for one buyer with combinatorial values."""
