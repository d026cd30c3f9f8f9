schema: 1
id: worded
version: 1
question: Is S better than H?
contract: standard@2
seed: 1
analysis:
  command: scale
  judgements: [rows.csv]
hypotheses:
  rose: {first: S, second: H, above: 0}
