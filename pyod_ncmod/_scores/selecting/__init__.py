"""From scores to decisions: which rows count as outliers."""
