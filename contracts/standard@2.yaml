# The contract that is used when none is named. Every value here is ours.
schema: 1
id: standard
version: 2
extends: standard@1
reason: >-
  One scale for every set, from every row, which allows for judges who differ;
  and links whose intervals allow for that too, or that are refused where the evidence gives none.

priors:
  shape:
    sd_prior: {median: 1, log_sd: 1}
  beta: {mean: 0, sd: 1}
  epsilon: {a: 1, b: 20}

phase_a:
  large_from: 600 # items in a set; its lapse rate is then found without inverting a matrix

estimators:
  E3-EP:
    plugin: joint_offset_ep@2

safeguards:
  widen: true # each estimator's interval, by the joint scale on its hub and spoke
  weigh_repeats: true
  min_repeated_share: 0.02 # of the judgements; fewer repeats count in full
  judge_from_joined_sets: true
  split_judged_apart: true
  refuse_unscored_sets: true
  max_unit_ratio: 3 # between brought scores and the judgements
  contradiction_z: 3.5 # the SEs by which brought scores must be past that ratio
  level_order_z: 2.5 # the SEs by which a rubric's level must lie below a lower one

scale:
  method: EP # unless the run names another of the methods below
  terms: # each is fitted only where the rows can show it
    set_levels: true
    taste: true
    sharpness: true
    caution: true
    side_bias: true
    lapse: true
    clusters: true
    repeats: true
    groups: true # these five are fitted only when a run names their columns
    slopes: true
    bends: true
    nests: true
    adjustments: true
  priors: # in logits; a median and a log_sd make a log-normal
    item_sd: {median: 1, log_sd: 1}
    item_sd_spread: 0.3
    set_sd: {median: 3.5, log_sd: 0.5} # two sets then differ as priors.offset has it
    taste_sd: {median: 0.2, log_sd: 1}
    sharpness_sd: {median: 0.3, log_sd: 0.5}
    caution_sd: {median: 0.3, log_sd: 1}
    shared_side_bias: 1
    side_bias_sd: {median: 0.3, log_sd: 1}
    cluster_sd: {median: 0.5, log_sd: 1}
    epsilon: {a: 1, b: 20}
    threshold_gap: {median: 1, log_sd: 2}
    group: 2 # a plain number is the SD of a Normal prior
    slope: 2
    adjustment: 2
    nest_sd: {median: 0.5, log_sd: 1}
    slope_sd: {median: 0.5, log_sd: 1}
    bend_sd: {median: 0.1, log_sd: 1}
    blank_sd: {median: 1, log_sd: 1}
  design:
    judged_apart_from: 5 # items of one set that met only each other
    judge_cluster_from: 5 # pairs in which a judge sees an item, on average
    column_cluster_from: 1.5 # pairs and judges for each value of a column, on average
    lopsided_from: 0.9 # the share of two sets' rows in which one of them is first
    id_order_from: 0.98 # the share of pairs whose sides follow the IDs
    min_order_rows: 10
  judge_flags:
    false_alarm: 0.05 # for each check, over all the judges of a part
    min_agreement: 0.5 # of the agreement beyond chance that the model expects
    max_side_bias: 0.3
    min_time_share: 0.2 # of the typical judge's median time
    min_timed_rows: 5
    refit_up_to: 50000 # distinct rows; a larger part is not fitted again without its flagged judges
  equivalents: # marks give none unless they predict quality this well in both sets
    min_correlation: 0.3
    min_slope_z: 3
    bend_p: 0.2 # the bends' prior makes this test far stricter than it sounds
  pairs: # what to judge next
    max_per_item: 8 # in one batch, unless a run says otherwise or the batch needs more
    selector:
      plugin: variance_reduction@1
  methods: # the lock has each plugin's other settings
    EP:
      plugin: joint_scale_ep@1
      tolerance: 0.02 # in SDs
      dense_up_to: 1500 # unknowns that are factorised together; past this, the large engine runs
      max_shift: 0.25 # the self-check, in SDs
      max_sd_ratio: 1.1
    MCMC:
      plugin: joint_scale_mcmc@1 # held to gates.mcmc_audit
      chains: 4
      warmup: 500
      draws: 3000

equating:
  fit:
    separated: firth # Firth's penalty where plain maximum likelihood has no estimate; or refuse, drop
    firth: false # true penalises every fit
    max_iterations: 300
    one_judge: independent # a lone judge's comparisons are the units; or refuse
    information_floor: true # errors that are not clustered are at least the model's own
    side_bias: true # on ordered rows
    ordered_by_id_from: 0.95 # the share of judgements in ID order from which none is fitted
  overlap: # sides share judgements if the second repeats this share of so many upsets
    min_upsets: 30
    repeated_share: 0.9
