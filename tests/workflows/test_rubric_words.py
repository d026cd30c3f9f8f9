"""What a rubric's pages say is true of the run behind them."""

import pandas as pd
import pytest

import cjlink
from cjlink.model import Caveat
from cjlink.report.blocks import Paragraph
from cjlink.workflows.rubric.apply import graded_cohort, grades_report
from tests.folders import report_of
from tests.workflows.rubric.cohorts import LEVELS, simulated
from tests.workflows.test_methods import methods

DATA = simulated()


def hub(levels=LEVELS, contract=None):
    return cjlink.prepare_linked_rubric_reference(
        DATA.hub_rows, DATA.hub_labels, levels=levels, draws=False, contract=contract
    )


@pytest.fixture(scope="module")
def reference():
    return hub()


def linked(reference, estimators, rows=DATA.new_rows, contract=None, **given):
    link_input = cjlink.prepare_link_input(rows, reference=reference, **given)
    return cjlink.start_link_session(link_input, estimators, contract=contract)


def words(parts):
    return " ".join(str(part.text) for part in parts if isinstance(part, Paragraph | Caveat))


def test_the_methods_say_which_estimator_got_which_calibration(reference):
    text = methods(linked(reference, ["E1", "E3-MAP"]))
    assert "ordinal_linear@1 for E1; ordinal_marginal@1 for E3-MAP" in text
    assert "For E1, the scores varied only through the offset, so the" in text
    assert "All other scores" not in text


def test_a_reference_is_described_under_its_own_contract(reference, monkeypatch):
    # Such a link is refused today, but a stored one still has a page.
    monkeypatch.setattr(type(reference), "departures_from", lambda *_: "")
    contract = cjlink.load_contract(None, ["priors.shape.sd=1", "priors.beta.sd=0.7"])
    text = methods(linked(reference, "E1", contract=contract))
    assert "under a Normal(0, 1²) prior" in text
    assert "reference's scores were centred within each set, under a Normal prior whose SD" in text
    assert "All other scores were centred within each set, under a Normal prior with SD 1" in text


def test_a_gap_below_the_prediction_lies_within_its_interval(reference):
    session = linked(reference, "E1")
    graded = cjlink.transport_rubric(session, labels=DATA.spoke_labels.assign(label="D"))
    check = graded.check
    ends = f"{-check.level_gap_upper:.2f} to {-check.level_gap_lower:.2f}"
    assert f"levels below the prediction (interval {ends})" in words(report_of(graded).parts)


def test_the_opening_tells_of_every_cohort_in_doubt(reference):
    def renamed(table, letter):
        return table.replace(r"^s(?=\d)", letter, regex=True)

    sets = {"s": "a", "t": "harsh", "u": "idle", "v": "crossed"}
    tables = [DATA.new_rows, DATA.new_rows, DATA.spoke_rows, DATA.cross_rows]
    rows = pd.concat(map(renamed, tables, sets))
    items = pd.concat(renamed(DATA.items[30:], x).assign(set=name) for x, name in sets.items())
    contract = cjlink.load_contract(None, ["safeguards.refuse_unscored_sets=false"])
    session = linked(reference, "E1", rows, contract, items=items)
    labels = renamed(DATA.spoke_labels, "t").assign(label="D")
    report = grades_report(graded_cohort(session, labels, (), {}))
    _, parts = report.laid_out()[0]
    opening = words(parts)
    assert "The labels of 'harsh' disagree" in opening
    assert "not graded: 'idle'" in opening
    assert "'crossed' gives no grades" in opening
    assert methods(session).startswith("We sought to link")


def test_levels_that_are_upside_down():
    assert "Below that score, the level" in words(report_of(hub(LEVELS[::-1])).parts)


def test_a_failed_phase_a_is_not_passed_over():
    short = {"phase_a.chains": 2, "phase_a.draws": 30, "phase_a.warmup": 50}
    reference = hub(contract=cjlink.load_contract("adaptive-linking@1", short))
    text = words(report_of(linked(reference, "E1")).parts)
    assert "Phase A's sampler fell short of the contract's limits" in text
    assert "Every fit passed" not in text
