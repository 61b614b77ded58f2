"""One module per family of score parts, and their registry."""
