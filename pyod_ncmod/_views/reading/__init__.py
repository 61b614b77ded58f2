"""Turn any ``X`` into checked views, a chunk at a time."""
