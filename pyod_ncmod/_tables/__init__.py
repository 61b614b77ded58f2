"""Cells as they were written become typed columns. Each type infers, parses and writes."""
