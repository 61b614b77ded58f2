"""What only older models, checks and review sheets need. Nothing here is used by a new fit."""
