version: 2
extends: estimator-selection
reason: >-
  Under standard@2, E3-EP is the joint scale. This repeats the conditions on which version 1 chose,
  to see whether its error is now within 0.01 of E3-MAP's.
contract: unwidened.yaml
estimators: [E3-MAP, E3-EP]
arms:
  budget: {grid: {cross: [50, 100, 200, 400]}}
  offset: {grid: {offset: [0, -1.5, 2]}}
  wrong-epsilon:
  wrong-beta:
  alevel:
  audit:
decision:
  smallest:
