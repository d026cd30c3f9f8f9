id: writing
version: 1
extends: standard@3
reason: Year groups are unlikely to differ by more than two logits.
priors:
  offset: {sd: 1}
