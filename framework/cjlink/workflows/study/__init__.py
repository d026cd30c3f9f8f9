"""A simulated study: estimators on the same samples, and the decision that follows."""
