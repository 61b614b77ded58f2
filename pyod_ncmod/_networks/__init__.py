"""The networks, their losses and objectives, and the one training loop."""
