"""All that touches the internals of PyOD or combo. Nothing here imports torch."""
