"""The flags of the ``ncmod`` command, and what it does for them."""
