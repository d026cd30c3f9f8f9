schema: 1
id: sample
version: 1
question: Has the standard fallen?
contract: standard@2
seed: 1
analysis:
  command: scale
  judgements: [judgements.csv]
  exclude: {judges_with_fewer_rows_than: 10}
  sample: {rows_at_least: 200}
hypotheses:
  fell: {first: S1, second: S0, below: 0}
power:
  stated:
    simulator: {plugin: many_sets@1, sets: [S0, S1], items: 5, rows: 100, judges: 3, offset: -1}
    replications: 2
