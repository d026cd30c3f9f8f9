"""One result under several contracts, side by side."""
