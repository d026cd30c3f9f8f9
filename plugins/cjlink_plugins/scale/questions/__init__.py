"""Answers from a fitted scale: ranks, win chances, flags, comparisons, marks and forecasts."""
