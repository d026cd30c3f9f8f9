schema: 1
id: estimator-selection
version: 1
question: Which estimator should link two sets, and how many cross judgements does it need?
notes:
  - >-
    The true offset is the difference between the means of the two sets' own items. Unless an arm
    says otherwise, a set has 50 items with SD 1, each seen 20 times within it, and the offset is 0.7.
  - >-
    An estimator may refuse a sample, and figures over its valid fits alone are then selected. So
    `coverage` counts a failed fit as a miss, the failure rate is bounded, and errors are compared
    on the replications that both estimators fitted.
  - >-
    The choice rests on conditions with 50 cross judgements or more, and sets at most 2 logits
    apart. The arms in which the judge changes between Phase A and the link are left out of it,
    since no estimator has the means to see that change. All are reported. With no cross
    judgement the sets are not linked, and the figures are those of the offset's prior.
  - >-
    What was known beforehand: E3-EP was developed on simulations like these, with coverage as its
    aim. Pilots on other seeds, of up to 4 replications a condition here and of 30 in the quick
    study, showed that it often refuses 10 cross judgements and an offset of 3, and that it can
    have a larger RMSE than E1 and E3-MAP. The rule was written after those pilots.
contract: standard@1
seed: 20261231
estimators: [E1, E2, E3-MAP, E3-EP]

metrics:
  offset: {plugin: mean_offset@1}
  bias: {plugin: bias@1}
  rmse: {plugin: rmse@1}
  coverage: {plugin: coverage@1, failed: miss}
  coverage_valid: {plugin: coverage@1, failed: omit}
  width: {plugin: interval_width@1}
  item_rmse: {plugin: item_rmse@1}
  rank_correlation: {plugin: rank_correlation@1}
  log_loss: {plugin: log_loss@1}
  failure_rate: {plugin: failure_rate@1}
  cpu_seconds: {plugin: cpu_time@1}

arms:
  budget:
    about: The judge that the model expects, with each item seen 20 times within its set.
    simulator: {plugin: two_sets@1, within: 10, offset: 0.7, sd: 1, beta: 0.1, epsilon: 0.05}
    grid:
      items: [20, 50, 150]
      cross: [0, 10, 25, 50, 100, 200, 400]
    replications: 200
  density:
    about: Each item seen 4, 8 or 40 times within its set.
    simulator: {plugin: two_sets@1}
    grid:
      within: [2, 4, 20]
      cross: [50, 200]
    replications: 200
  sparse:
    about: Large sets, thinly judged and far apart, with many cross judgements.
    simulator: {plugin: two_sets@1, items: 150, within: 4, offset: -1.5}
    grid:
      cross: [200, 600]
    replications: 200
  offset:
    about: Sets that are level, well apart, or hardly overlap.
    simulator: {plugin: two_sets@1}
    grid:
      offset: [0, -1.5, 2, 3]
      cross: [50, 200]
    replications: 200
  spread:
    about: Scores whose SD is not 1.
    simulator: {plugin: two_sets@1}
    grid:
      sd: [0.5, 2]
      cross: [50, 200]
    replications: 200
  lapse:
    about: Judges who never lapse, or who lapse more often than the prior expects.
    simulator: {plugin: two_sets@1}
    grid:
      epsilon: [0, 0.2]
      cross: [50, 200]
    replications: 200
  panel:
    about: Judges who differ in sharpness and in bias, and whose file records no order.
    simulator: {plugin: two_sets@1, judge_slope_log_sd: 0.5, judge_beta_sd: 0.3, ordered: false}
    grid:
      cross: [50, 200]
    replications: 200
  wrong-epsilon:
    about: Judges who lapse more across sets than within them, where Phase A learns the rate.
    simulator: {plugin: two_sets@1, extra_cross_epsilon: 0.15}
    grid:
      cross: [50, 200]
    replications: 200
  wrong-beta:
    about: A bias that appears only across sets, with the order balanced or with the spoke first.
    simulator: {plugin: two_sets@1, extra_cross_beta: 0.4, cross: 200}
    grid:
      spoke_first: [0.5, 1]
    replications: 200
  alevel:
    about: Links 2012 to 1968 from a few of their 583 cross judgements, and scores the rest.
    files:
      judgements: alevel-maths/judgements.csv
      items: alevel-maths/items.csv
      hub: 1968
      spoke: 2012
      credit: Data of Jones, Wheadon, Humphries and Inglis (2016), doi:10.1002/berj.3224.
    split: {rule: random_cross}
    grid:
      cross: [10, 25, 50, 100, 200]
    replications: 200
  audit:
    about: >-
      The exact posterior, given Phase A's judge and SDs, under two conditions of the budget arm.
      It is read by its paired differences, and takes no part in the decision.
    simulator: {plugin: two_sets@1}
    estimators: [E3-MCMC, E1, E2, E3-MAP, E3-EP]
    grid:
      cross: [10, 100]
    replications: 20

decision:
  confidence: 0.95
  estimator:
    arms: [budget, density, sparse, offset, spread, lapse, panel]
    where:
      cross: {at_least: 50}
      offset: {at_least: -2, at_most: 2}
    require:
      - {metric: coverage, at_least: 0.9, over: mean, doubt: fails}
      - {metric: coverage_valid, at_least: 0.85, over: each, doubt: passes}
      - {metric: failure_rate, at_most: 0.05, over: mean, doubt: fails}
    prefer:
      - {metric: rmse, margin: 0.01}
      - {metric: log_loss, margin: 0.002}
      - {metric: cpu_seconds}
  smallest:
    rmse-40:
      arms: [budget]
      factor: cross
      require:
        - {metric: rmse, at_most: 0.4, doubt: fails}
        - {metric: coverage, at_least: 0.9, doubt: passes}
        - {metric: failure_rate, at_most: 0.05, doubt: passes}
    rmse-30:
      arms: [budget]
      factor: cross
      require:
        - {metric: rmse, at_most: 0.3, doubt: fails}
        - {metric: coverage, at_least: 0.9, doubt: passes}
        - {metric: failure_rate, at_most: 0.05, doubt: passes}
    rmse-20:
      arms: [budget]
      factor: cross
      require:
        - {metric: rmse, at_most: 0.2, doubt: fails}
        - {metric: coverage, at_least: 0.9, doubt: passes}
        - {metric: failure_rate, at_most: 0.05, doubt: passes}
    rmse-15:
      arms: [budget]
      factor: cross
      require:
        - {metric: rmse, at_most: 0.15, doubt: fails}
        - {metric: coverage, at_least: 0.9, doubt: passes}
        - {metric: failure_rate, at_most: 0.05, doubt: passes}
