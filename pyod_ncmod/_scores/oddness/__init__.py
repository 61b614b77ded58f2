"""Score parts that find a row which is odd in itself."""
