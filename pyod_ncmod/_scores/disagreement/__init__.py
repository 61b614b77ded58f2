"""Score parts that find a row whose views disagree."""
