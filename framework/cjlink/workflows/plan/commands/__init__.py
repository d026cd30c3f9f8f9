"""What a plan needs of each command that it can name."""
