"""Score parts that find a cell which does not fit its row."""
