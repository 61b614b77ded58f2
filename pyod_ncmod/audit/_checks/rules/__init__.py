"""What a check learns of the numbers and dates in its first table, and holds every row to."""
