"""The chance of each verdict of a real study, simulated before it has any data."""
