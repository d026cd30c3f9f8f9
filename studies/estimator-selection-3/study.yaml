version: 3
extends: estimator-selection-2
reason: >-
  Version 2 ran under standard@2, whose joint scale has since been replaced. Its pairs were all
  random, its judges honest and its sets well joined, and it scored the links' intervals after they
  had been widened.
question: >-
  Which method should put two sets on one scale, how many cross judgements does it need, and in
  which kinds of design do its intervals hold?
notes:
  - >-
    Aims. The first is to choose a method for two sets that are judged in random pairs, by the rule
    and in the 42 conditions of version 2. The second is to find how many cross judgements each
    method needs. The third is to find where the joint scale's intervals hold in the kinds of design
    that broke it under standard@2, and how it compares there with its older self and with plain
    Bradley–Terry.
  - >-
    Data. Version 2's conditions are all kept. Unless one of its arms says otherwise, a set has 50
    items with SD 1, each seen 20 times within it, and the offset is 0.7. The arms that use
    design_kinds@1 are new. They start from 60 items in two sets, each seen 20 times in random pairs
    by 3 to 30 honest judges, and each changes the pairing, the panel or the outcome. The spread of
    the scores, the sets' levels and the judges' habits are drawn afresh for each replication, so a
    figure there is an average over such designs.
  - >-
    Estimands. The offset is the mean of the last set's own items less that of the first set's. An
    item's score is measured from the mean of the first set's items that share its scale. Only the
    items of those two sets are scored, so the arm with sets of one item scores a single contrast.
    An arm with one set has no offset, and only its items are scored.
  - >-
    Methods. `scale` and the four link estimators run under standard@3, `scale-2` is the joint scale
    under standard@2, and `BT` is the plain Bradley–Terry of the example in plugins/example, which
    must be installed. Each has its default settings, and none is told the kind of design. A new arm
    leaves one of those three scales out only if it cannot read the rows, or has no known true unit
    there. To save time, the only link in the new arms is E3-MAP, the most accurate of version 2,
    and it runs in three of them.
  - >-
    Units. Each method is scored in its own unit. The links and `scale-2` report in the logits that
    the simulated judges see. `scale` and `BT` report in the unit in which leads are won, so their
    estimates and intervals are divided by the true size of that unit, which the simulator works out
    with none of their code. It is the unit of an honest judge who is drawn at random, without any
    side bias that all judges share. That is what `scale` aims at, whereas `BT` takes every row as
    it comes, so with bad judges, a busy judge or a strong side bias some of its error is a matter
    of definition. E1, E2 and E3-MAP leave out ties, which stretches their unit. That counts as
    error, as it did in version 2, so we will also report the means over the 40 deciding conditions
    that have no ties. `log_loss` and `rank_correlation` depend on no unit.
  - >-
    Failures and warnings. A fit has failed if it is invalid, gives no offset where there are two
    sets, refuses the sample or raises an error. `coverage` counts that as a miss, and
    `coverage_valid` leaves it out, as the other metrics of accuracy do. A fit that leaves one of
    the two sets' items off the scale has no `item_rmse`, and has no `log_loss` if it cannot predict
    a held-out row. Methods are compared on the replications that both fitted. A result with a
    warning or a flag is scored like any other, and `warning_rate` counts the flags on a scale's
    offset and a link's own warnings. It leaves out a scale's warnings about its judges, and the
    arms with one set.
  - >-
    The first two aims are settled by version 2's rules, with its bounds and margins unchanged. The
    choice rests on conditions with 50 cross judgements or more, sets at most 2 logits apart, and
    rows that every method can use. The new arms take no part in it, since `scale` was developed on
    them. What has changed is that `scale-2` and `BT` can be chosen, that `scale` and `BT` are
    scored in their own unit, that an error counts as a failed fit, that most conditions have half
    as many replications, and that each method is scored on its own intervals. E1, E2 and E3-MAP
    take the judge as known, and their own intervals covered only 90% to 92% in version 2, so the
    rule may well drop them before errors are compared, or find no number of cross judgements enough
    for them. That would not show that they are less accurate, nor that the widened intervals of
    `cjlink link` fail. So whatever the verdict, we will report every method's RMSE over the 42
    conditions, its paired difference from that of `scale`, and its coverage after widening.
  - >-
    The third aim is settled condition by condition, from the figures and their 95% Monte Carlo
    intervals. A method falls short in a condition if that interval lies wholly below 90% for
    `coverage_valid` or `item_coverage`, or wholly above 5% for `failure_rate`. It holds if the
    point estimates of those figures that the condition has are all within those bounds, and is
    otherwise in doubt. One method is more accurate than another if the interval of their paired
    difference in `rmse`, or with one set in `item_rmse`, leaves out zero. Nothing is corrected for
    the number of conditions, so a few such findings may be chance. Every condition in which `scale`
    falls short, or is the less accurate, will be named. Width is reported too, since an interval
    can cover by being too wide.
  - >-
    Replications. Their numbers were set from the times of a pilot, so that the study takes about
    three hours of CPU time, and none will be added once it has begun. With 100 in a condition, a
    coverage of 95% has a Monte Carlo error of 2.2 points, and an RMSE one of about 7% of itself, so
    one condition shows only a gross fault. A mean over the 42 conditions then has errors of about
    0.3 points and 0.003 logits, against a margin of 0.01. The budget arm keeps its 200, since each
    of its conditions is read alone.
  - >-
    What was known beforehand: all of versions 1 and 2, which is why the seed is new. The priors of
    standard@3 were chosen after version 2 was read. They follow 100 published sessions of judging,
    but tighter priors were first tried on conditions like version 2's, because `scale` had lost it.
    On other seeds of its 42 deciding conditions, `scale` then had an RMSE of 0.274, against 0.279
    for E3-MAP under standard@2, and it was level with E3-MAP outside the arm with ties.
  - >-
    The new arms favour `scale` too. It was developed on thousands of designs from their generator,
    whose spread of scores follows the same published sessions as its prior, and most of their kinds
    were chosen because standard@2 failed on them. So they test its mends on fresh seeds, and cannot
    show how it does in designs that nobody has thought of. It is known to cover poorly where years
    are linked by their best scripts, for far outliers, and slightly so with two camps of judges,
    and all three are included. Judges who never err are left out, since they have no true unit, and
    so are designs of hundreds of separate parts, since a study scores one scale. Pilots of up to 2
    replications a condition, on other seeds, were read for their times and their failures alone.
contract: standard@3
seed: 20270104
estimators: [E1, E2, E3-MAP, E3-EP, scale, scale-2, BT]
contestants:
  scale-2: {contract: standard@2}
  BT: {method: {plugin: example_bt@1}}
intervals: own
errors: count

metrics:
  item_coverage: {plugin: item_coverage@1}
  warning_rate: {plugin: warning_rate@1}

arms:
  # Version 2's arms. The rule rests on the first nine.
  budget: {replications: 200}
  density: {replications: 100}
  sparse: {replications: 100}
  offset: {replications: 100}
  spread: {replications: 100}
  lapse: {replications: 100}
  panel: {replications: 100}
  taste: {replications: 100}
  ties: {replications: 100}
  wrong-epsilon: {replications: 100}
  wrong-beta: {replications: 100}
  few: {replications: 100}
  far: {replications: 100}
  chain: {replications: 100}
  alevel: {replications: 50}
  audit: {replications: 100}
  scale-audit: {replications: 100}

  pairs:
    about: >-
      Random pairs, from which the other new arms depart; adaptive pairs; and random pairs with two
      attention checks that lie far below the rest.
    simulator: {plugin: design_kinds@1, sets: 2}
    estimators: [scale, scale-2, BT, E3-MAP]
    grid:
      pairing: [random, adaptive, outliers]
    replications: 100
  years:
    about: A chain of years in which only neighbours meet. The offset is between its ends.
    simulator: {plugin: design_kinds@1, items: 180, seen: 12}
    estimators: [scale, scale-2, BT]
    grid:
      pairing: [level chain, drifting chain]
      sets: [5, 30]
    replications: 100
  best-anchors:
    about: Three years, each linked to the next through its best scripts alone.
    simulator: {plugin: design_kinds@1, pairing: best as anchors, items: 120, sets: 3}
    estimators: [scale, scale-2, BT]
    replications: 100
  classes:
    about: >-
      Two sets that are made up of 2 to 12 classes, which nobody names and which are judged mostly
      apart. One row, five rows or a fifth of all the rows join them.
    simulator: {plugin: design_kinds@1, items: 120, seen: 12, sets: 2}
    estimators: [scale, scale-2, BT, E3-MAP]
    grid:
      pairing: ["schools, 1 row", "schools, 5 rows", "schools, a fifth"]
    replications: 100
  schools:
    about: >-
      Schools that each judge their own two years, and that meet never or in a fifth of the rows. A
      method that keeps them on separate scales is scored on the largest.
    simulator: {plugin: design_kinds@1, items: 120, seen: 12, sets: 2, mixed_schools: true}
    estimators: [scale, scale-2, BT]
    grid:
      pairing: ["schools, 0 rows", "schools, a fifth"]
    replications: 100
  simplified:
    about: >-
      Each of 200 scripts meets the other set once or twice, and no marks are given. No chain of rows
      joins them all, as `BT` would need.
    simulator: {plugin: design_kinds@1, pairing: simplified pairs, items: 200}
    estimators: [scale, scale-2]
    replications: 100
  singles:
    about: Sixty sets of one item each.
    simulator: {plugin: design_kinds@1, pairing: sets of one}
    estimators: [scale, scale-2, BT]
    replications: 100
  baseline:
    about: One set, in which every item meets only a baseline, five times, before an unnamed judge.
    simulator: {plugin: design_kinds@1, pairing: baseline, panel: unnamed, items: 100, seen: 5}
    estimators: [scale, scale-2, BT]
    replications: 100
  baseline-first:
    about: One set, in which four items each meet a baseline 40 times, and that is always first.
    simulator: {plugin: design_kinds@1, pairing: baseline first, items: 5, seen: 40}
    estimators: [scale, scale-2, BT]
    replications: 100
  matched:
    about: One set, whose items meet only their neighbours by marks that are not given.
    simulator: {plugin: design_kinds@1, pairing: matched on marks}
    estimators: [scale, scale-2, BT]
    replications: 100
  lopsided:
    about: One set of two items, of which one wins about 390 of 400 rows.
    simulator: {plugin: design_kinds@1, pairing: 390 to 10, panel: unnamed, items: 2, seen: 200}
    estimators: [scale, scale-2, BT]
    replications: 100
  judges:
    about: >-
      Honest panels of other kinds: a crowd with three rows a judge, judges with orders of their own,
      two camps who disagree, and judges who all favour one side.
    simulator: {plugin: design_kinds@1, sets: 2}
    estimators: [scale, scale-2, BT]
    grid:
      panel: [crowd, own orders, two camps, strong side bias]
    replications: 100
  busy-model:
    about: Twelve items before 48 people, and one model that judges ten times as much as all of them.
    simulator: {plugin: design_kinds@1, panel: busy model, items: 12, seen: 400, sets: 2}
    estimators: [scale, scale-2, BT]
    replications: 100
  bad-judges:
    about: A tenth to a quarter of the judges are bad, or one goes bad in the second of two files.
    simulator: {plugin: design_kinds@1, sets: 2}
    estimators: [scale, scale-2, BT, E3-MAP]
    grid:
      panel: [some guess, some click one side, some choose the worse, bad in one file]
    replications: 100
  repeats:
    about: An unnamed judge gives each pair several times, afresh, as copies or in both orders.
    simulator: {plugin: design_kinds@1, panel: unnamed, items: 20, seen: 60, sets: 2}
    estimators: [scale, scale-2, BT]
    grid:
      outcome: [independent repeats, copies, both orders]
    replications: 100
  prompts:
    about: One judge compares 20 models on 3 to 20,000 prompts, on which they show differently.
    simulator: {plugin: design_kinds@1, panel: one judge, outcome: prompts, items: 20, seen: 100, sets: 2}
    estimators: [scale, scale-2, BT]
    replications: 100
  grades:
    about: Judges give one of five or seven grades of preference, which `BT` cannot read.
    simulator: {plugin: design_kinds@1, outcome: grades, sets: 2}
    estimators: [scale, scale-2]
    replications: 100
  probabilities:
    about: One judge states probabilities. The true size of the unit of `scale-2` is not known here.
    simulator: {plugin: design_kinds@1, panel: one judge, outcome: probabilities, sets: 2}
    estimators: [scale, BT]
    replications: 100
