"""Neighbours, ridge regression and robust scales, on plain arrays."""
