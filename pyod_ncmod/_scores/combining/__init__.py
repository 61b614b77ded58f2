"""Fuse the parts into a score; the fitted model, and how it is fitted."""
