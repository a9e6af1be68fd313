"""Texts in, raw model outputs out, as fast as the hardware allows."""
