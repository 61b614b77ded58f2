"""Find what is wrong in a table: checks of single cells, the detectors, and the findings."""
