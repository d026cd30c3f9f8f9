"""Preregistered studies: a frozen protocol, its replications, and the decision that follows."""
