"""How models of formats 1 to 3 score and decide. Nothing here fits a model."""
