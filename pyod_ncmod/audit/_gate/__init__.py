"""Compare a delivery with the table that a check has learnt from."""
