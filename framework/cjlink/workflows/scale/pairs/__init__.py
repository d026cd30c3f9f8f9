"""What to judge next, and how much more is needed."""
