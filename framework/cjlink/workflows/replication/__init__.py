"""Draw samples in many conditions, and keep what a schedule fits and scores of each."""
