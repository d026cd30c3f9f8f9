"""From rows to a model: the parts, the clusters, the repeats and the side biases."""
