"""Checks of single cells, which count over all rows of a table and need no rules from the user."""
