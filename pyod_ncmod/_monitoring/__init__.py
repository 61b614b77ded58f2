"""Readings in time: a layer over any detector that judges each row with its recent past."""
