# The contract that is used when none is named. Every value here is ours.
schema: 1
id: standard
version: 1
extends: adaptive-linking@1
reason: >-
  Intervals that cover on sparse designs, and on scores of any spread, without a sampler;
  and grade shares that carry their uncertainty.

priors:
  shape: {sd: estimate}

phase_a:
  plugin: ep_btl@1

estimators:
  E3-EP:
    plugin: joint_offset_ep@1

rubric:
  plugin: ordinal_marginal@1
