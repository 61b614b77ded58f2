"""Linear algebra, neighbours and regressions on plain arrays."""
