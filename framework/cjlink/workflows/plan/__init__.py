"""A real study: one analysis and its hypotheses, fixed before the data exist."""
