"""The detectors: their parameters, and the stages put together."""
