# The adaptive linking design of Mercer (2026), as in pairwiseLLM 1.6.
# "Ours" marks a value that the design leaves open.
schema: 1
id: adaptive-linking
version: 1

decisions:
  D004:
    role: the statistical definition
    amended_by: [D006, D007, D008, D009]
    sections: [priors, judge, evidence, estimators]
  D005:
    role: the MCMC audit gate
    sections: [gates.mcmc_audit]

priors:
  offset: {mean: 0, sd: 5}
  shape:
    sd: 1 # or "estimate": each set's own SD, from Phase A
    sd_prior: {median: 1, log_sd: 0.5} # ours; log-normal, read only when sd is "estimate"
  beta: {mean: 0, sd: 0.3}
  epsilon: {a: 2, b: 20}

judge:
  variant: btl_e_b # or btl, btl_b, btl_e
  beta: estimate # or a number
  epsilon: estimate # or a number

evidence: # ours
  ties: drop # or half
  skipped: drop # or refuse
  graded: refuse # or drop
  between_spokes: drop # or refuse
  draws_per_item: 25 # of the largest set, for estimators that need draws

phase_a: # ours
  plugin: bayes_btl@1
  chains: 4
  warmup: 500
  draws: 1000
  target_accept: 0.85
  max_treedepth: 10

estimators:
  E1:
    plugin: fixed_shape_offset@1
    relative_tolerance: 1e-9
    absolute_tolerance: 1e-11
    quantile_tolerance: 1e-8
    max_subdivisions: 1000
  E2:
    plugin: gaussian_posterior_bridge@1
    starts: [0, -1, 1, -2, 2] # the offset, in prior SDs
    max_iterations: 2000
    gradient_tolerance: 1e-6
    jitter_ladder: [0, 1e-12, 1e-10, 1e-8, 1e-6]
  E3-MAP:
    plugin: joint_offset@1
    starts: [0, -1, 1, -2, 2]
    max_iterations: 2000
    gradient_tolerance: 1e-6
  E3-MCMC:
    plugin: joint_offset_mcmc@1
    chains: 4
    warmup: 1000
    draws: 2000 # ours; 1000 only just pass the gate at 500 items a set
    target_accept: 0.9
    max_treedepth: 12

equating:
  fit:
    plugin: ml_btl@1
    ties: drop # or half
    cluster: auto # by judge, where judges are named; or none
    thresholds: free # or pc; graded responses only
    separated: refuse # or drop: keep the largest group that has finite estimates
    tolerance: 1e-8
    max_iterations: 100 # ours
    extreme_margin: 0.5
    min_judges: 10
    min_effective_judges: 8
    rank_tolerance: 1e-10 # ours
  method:
    plugin: common_objects@1
    alpha: 0.05
    p_adjust: holm
    shift: mean # or none
    anchor_tolerance: 1.5e-8
    confidence: 0.95 # ours
    resampling: auto # ours; none in btl_equate, a jackknife where the command needs one; or none, jackknife, bootstrap
    min_resampled_judges: 5 # ours
    bootstrap_resamples: 1000 # ours
    max_failed: 0.1 # ours; the share of resamples, or of objects, that resampling may lose
    purify: false # ours
    purify_keep_over: 0.5 # ours; the share of common objects that purification must exceed

rubric:
  plugin: ordinal_linear@1
  hard_score: median # or mode
  folds: 10 # ours; for the cross-validated agreement
  tolerance: 1e-8 # ours
  max_iterations: 200 # ours

gates:
  mcmc_audit: # a failure makes the link invalid
    max_divergences: 0
    max_rhat: 1.01
    min_ess_bulk: 1000
    min_ess_tail: 500
    min_ebfmi: 0.3
    max_treedepth_fraction: 0.01
    max_mcse_over_sd: 0.05
  phase_a: # ours; a failure warns
    max_divergences: 0
    max_rhat: 1.05
    min_ess_bulk: 400
    min_ess_tail: 200
    min_ebfmi: 0.3
    max_treedepth_fraction: 0.01
    max_mcse_over_sd: 0.1
  stopping: # ours; advisory
    max_offset_sd: 0.15
    max_offset_change: 0.05
    min_reliability: 0.8
  warnings: # ours
    max_mode_to_mean: 0.5 # offset SDs
    max_shape_sd_z: 4 # how clearly the data must disagree with a fixed shape SD
