# Small enough to run in under a minute, and so too small to settle much.
schema: 1
id: quick
version: 1
question: On two sparsely judged sets, whose interval for the offset can be trusted?
contract: standard@1
seed: 1
estimators: [E1, E3-MAP, E3-EP]

metrics:
  bias: {plugin: bias@1}
  rmse: {plugin: rmse@1}
  coverage: {plugin: coverage@1}
  width: {plugin: interval_width@1}
  item_rmse: {plugin: item_rmse@1}
  rank_correlation: {plugin: rank_correlation@1}
  log_loss: {plugin: log_loss@1}
  failure_rate: {plugin: failure_rate@1}
  cpu_seconds: {plugin: cpu_time@1}

arms:
  sparse:
    simulator: {plugin: two_sets@1, items: 60, within: 3, offset: -1.5}
    grid:
      cross: [150, 400]
    replications: 30

decision:
  estimator:
    arms: [sparse]
    require:
      - {metric: coverage, at_least: 0.9, over: mean, doubt: passes}
      - {metric: failure_rate, at_most: 0.1, over: mean, doubt: passes}
    prefer:
      - {metric: rmse}
      - {metric: log_loss}
