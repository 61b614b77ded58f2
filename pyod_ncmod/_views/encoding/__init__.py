"""Scale and compress views, with statistics that are frozen at ``fit``."""
