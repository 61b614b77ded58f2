"""From a file to a table of cells as they were written, with a word on all that was decided."""
