schema: 1
id: cohorts
version: 1
question: Is this year's writing better than last year's?
contract: standard@3
seed: 1
analysis:
  command: scale
  judgements: [judgements.csv]
  items: items.csv
  exclude: {judges_with_fewer_rows_than: 20, judges_who_disagree: true}
  sample: {rows_at_least: 1000, judges_at_least: 8}
hypotheses:
  rose: {first: "2025", second: "2024", above: 0}
power:
  expected:
    simulator: {plugin: many_sets@1, sets: [2024, 2025], offset: 0.5, across: 0.1, taste_sd: 0.2}
    grid: {rows: [500, 1500]}
    replications: 5 # a real plan needs 200 or more
