"""The simulator of the kinds of design, against what its own rows show."""

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from cjlink.conformance import check_plugin
from cjlink.kernel.dispatch import dispatch
from cjlink.workflows.replication.samples import evidence_of
from cjlink_plugins.simulation.kinds.design_kinds import DesignKinds, DesignKindsSettings
from tests.designs import KINDS
from tests.units import observable_unit


def simulated(seed=0, **settings):
    """It passes the checks of any simulator's output."""
    rng = np.random.default_rng(seed)
    return dispatch(DesignKinds(), "simulate", DesignKindsSettings(**settings), rng)


def unit_in(sample, rows):
    """The logistic regression of these rows' outcomes on their true leads."""
    won = rows.y if rows.probability is None else rows.probability
    return observable_unit(sample.theta[rows.a] - sample.theta[rows.b], won)


@pytest.mark.parametrize(("by", "kind"), [(by, x) for by, kinds in KINDS.items() for x in kinds])
def test_every_kind_gives_a_sample_with_a_unit_unless_nobody_errs(by, kind, monkeypatch):
    monkeypatch.setattr("cjlink_plugins.simulation.kinds.design_kinds._DRAWS", 2000)
    sample = simulated(items=16, seen=8, **{by: kind})
    assert (sample.unit is None) == (kind == "never errs")
    assert len(sample.held_out) > 50


@pytest.mark.parametrize(
    "kinds",
    [
        {"panel": "one judge", "outcome": "ties"},
        {"panel": "one judge", "outcome": "grades"},
        {"panel": "one judge", "outcome": "probabilities"},
        {"panel": "crowd", "outcome": "prompts"},
    ],
)
def test_leads_are_won_with_the_odds_that_the_unit_says(kinds):
    sample = simulated(3, items=500, seen=200, sets=2, held_out=50_000, **kinds)
    assert sample.unit == pytest.approx(unit_in(sample, sample.rows), rel=0.04)
    if kinds["outcome"] in ("probabilities", "prompts"):  # No ties are taken out of these.
        assert sample.unit == pytest.approx(unit_in(sample, sample.held_out), rel=0.04)


def test_the_unit_and_the_held_out_rows_are_those_of_the_honest_judges():
    sample = simulated(3, panel="some choose the worse", seen=2000, sets=2, held_out=50_000)
    rows = sample.rows
    each = np.bincount(rows.judge).min()
    by_judge = [np.flatnonzero(rows.judge == x)[:each] for x in np.unique(rows.judge)]
    honest = [own for own in by_judge if unit_in(sample, rows[own]) > 0]
    assert len(honest) < len(by_judge)
    assert sample.unit == pytest.approx(unit_in(sample, rows[np.hstack(honest)]), rel=0.04)
    assert sample.unit == pytest.approx(unit_in(sample, sample.held_out), rel=0.04)


def test_the_hub_and_the_spoke_are_the_ends_of_a_chain():
    sample = simulated(pairing="drifting chain", sets=4, items=20)
    set_of = np.repeat(sample.names, sample.sizes)
    met = {frozenset(x) for x in zip(set_of[sample.rows.a], set_of[sample.rows.b], strict=True)}
    neighbours = [("first", "set 2"), ("set 2", "set 3"), ("set 3", "last")]
    assert {x for x in met if len(x) == 2} == set(map(frozenset, neighbours))
    assert set(set_of[sample.held_out.a]) == set(set_of[sample.held_out.b]) == {"first", "last"}


@pytest.mark.parametrize("items", [120, 125, 157])
def test_schools_that_never_met_each_have_the_true_offset_of_all(items):
    sample = simulated(pairing="schools, 0 rows", sets=2, mixed_schools=True, items=items)
    rows, size = sample.rows, len(sample.theta)
    graph = coo_matrix((np.ones(len(rows)), (rows.a, rows.b)), (size, size))
    n_schools, school = connected_components(graph)
    is_hub = np.arange(size) < sample.n_hub
    assert n_schools > 1
    for own in school == np.arange(n_schools)[:, None]:
        gap = sample.theta[own & ~is_hub].mean() - sample.theta[own & is_hub].mean()
        assert gap == pytest.approx(sample.true_offset)


def test_a_baseline_is_always_first_and_its_number_does_not_tell():
    firsts = [set(simulated(x, pairing="baseline first", items=9).rows.a) for x in range(3)]
    assert [len(each) for each in firsts] == [1, 1, 1]
    assert len(set.union(*firsts)) > 1


def test_probabilities_and_files_reach_the_evidence():
    sample = simulated(panel="bad in one file", outcome="probabilities")
    rows = evidence_of(sample).rows
    assert rows["y_A"].tolist() == sample.rows.probability.tolist()
    assert set(rows["outcome"][rows["y_A"].between(0.6, 0.9)]) == {"soft"}
    assert rows["file"].nunique() == 2


def test_a_design_of_one_set_conforms():
    outcomes = check_plugin("design_kinds@1", settings={"pairing": "baseline", "items": 20})
    assert not any(outcome.fault for outcome in outcomes)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"pairing": "baseline", "sets": 2}, "'sets' must be 0 with the pairing 'baseline'"),
        ({"pairing": "schools, 1 row", "sets": 3}, "from 1 to 2"),
        ({"mixed_schools": True, "sets": 2}, "a pairing of schools"),
    ],
)
def test_a_setting_that_the_pairing_cannot_honour_is_refused(settings, said):
    with pytest.raises(ValueError, match=said):
        DesignKindsSettings(**settings)
