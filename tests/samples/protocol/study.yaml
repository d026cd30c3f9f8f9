schema: 1
id: sample
version: 1
question: Does a stored protocol lock still run?
contract: standard@1
seed: 1
estimators: [E1]
metrics:
  rmse: {plugin: rmse@1}
arms:
  small:
    simulator: {plugin: two_sets@1, items: 6}
    grid: {cross: [20]}
    replications: 2
decision:
  estimator:
    arms: [small]
    prefer: [{metric: rmse}]
