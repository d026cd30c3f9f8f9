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
  draws: 1000
  tolerance: 1e-3 # the most a last sweep may move a mean, in SDs
  max_sweeps: 500
  damping: 0.9
  memory: 5
  side_step: 0.5 # posterior SDs
  side_tolerance: 5e-3
  epsilon_quantiles: [0.5, 0.95, 0.05] # each needs a fit within epsilon_gap posterior SDs
  epsilon_gap: 0.6
  max_epsilon_fits: 30

estimators:
  E3-EP:
    plugin: joint_offset_ep@1
    tolerance: 1e-4
    max_sweeps: 500
    damping: 0.9
    memory: 5
    side_step: 0.5
    side_tolerance: 5e-3
    learn_shape_sd: true # with this and the next false, it is the posterior that E3-MCMC samples
    carry_judge_sd: true
    max_offset_shift: 0.25 # the self-check, in offset SDs
    max_offset_sd_ratio: 1.1
    tail_from: 3

rubric:
  plugin: ordinal_marginal@1
  draws: 4000
  confidence: 0.95
