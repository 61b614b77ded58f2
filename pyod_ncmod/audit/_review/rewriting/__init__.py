"""Write a file again with some cells changed, and prove by reading it back that no more is."""
