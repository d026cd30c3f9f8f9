"""Calibrate two sets of judgements, and equate them through their common objects."""
