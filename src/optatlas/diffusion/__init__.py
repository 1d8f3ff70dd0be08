"""Detecting and correcting hallucinations while sampling a diffusion model."""
