"""The pages of the manual that come from the code and from results."""
