"""Say why a row scores as it does."""
