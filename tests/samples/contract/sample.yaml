id: sample
version: 1
extends: standard@1
reason: A narrower offset prior.
priors:
  offset: {sd: 2}
