"""The model file, and the opening of any stored format."""
