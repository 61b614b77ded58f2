"""All that knows of formats 1 to 3. It is imported only to open an older file."""
