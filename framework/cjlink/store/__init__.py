"""The stored form, and what can be done with a link over time."""
