import json
from pathlib import Path

import numpy as np
import pytest

from cjlink import fit_link, load_contract, predict_link, prepare_link_input

CASES = sorted(path for path in (Path(__file__).parents[2] / "golden/link").iterdir())
TOLERANCES = {
    "fixed_shape_offset": {"mean": 1e-7, "sd": 1e-7, "end": 1e-6, "p": 1e-8},
    "gaussian_posterior_bridge": {"mean": 2e-5, "sd": 1e-5, "end": 2e-5, "p": 2e-6},
    "joint_offset": {"mean": 2e-5, "sd": 1e-5, "end": 2e-5, "p": 2e-6},
}


def close(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("estimator", TOLERANCES)
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.name)
def test_matches_pairwisellm(case, estimator):
    golden = json.loads((case / "expected.json").read_text("utf-8"))
    expected, tolerance = golden["estimators"][estimator], TOLERANCES[estimator]
    overrides = {f"judge.{name}": golden["judge"][name] for name in ("beta", "epsilon")}
    overrides |= {f"priors.offset.{name}": golden["offset_prior"][name] for name in ("mean", "sd")}
    link_input = prepare_link_input(
        case / "comparisons.csv",
        hub="H",
        points=case / "points.csv",
        draws={name: case / f"draws_{name}.csv" for name in "HS"},
    )

    link = fit_link(link_input, estimator, contract=load_contract("adaptive-linking@1", overrides))

    assert link.diagnostics.fit_valid == expected["fit_valid"]
    assert link.diagnostics.failure_code == expected["failure_code"]
    assert link.diagnostics.uncertainty_scope == expected["uncertainty_scope"]
    assert link.offset.identification == expected["identification"]
    items, wanted = link.items, expected["items"]
    for name, column in {"set_id": "set_id", "item_id": "item_id", "rank": "rank_link"}.items():
        assert items[column].tolist() == wanted[name]
    for part, kind in {"mean": "mean", "sd": "sd", "lower": "end", "upper": "end"}.items():
        close(getattr(link.offset, f"delta_{part}"), expected["delta"][part], tolerance[kind])
        close(items[f"theta_link_{part}"], wanted[part], tolerance[kind])
    predicted = predict_link(link, case / "pairs.csv")["p_A_wins"]
    close(predicted, expected["predictions"], tolerance["p"])
    if estimator == "fixed_shape_offset":
        assert link.diagnostics.covariance_jitter is None
        return
    uncertainty = link.uncertainty
    close(uncertainty.item_covariance, expected["item_covariance"], 2e-5)
    transform = uncertainty.item_transform
    close(transform @ uncertainty.covariance @ transform.T, expected["item_covariance"], 2e-5)
    assert link.diagnostics.covariance_jitter == pytest.approx(expected["jitter"], 1e-9, 0)
    for set_id, bridge in expected.get("bridge", {}).items():
        found = link.diagnostics.details["bridge"][{"H": "hub", "S": "spoke"}[set_id]]
        assert found["draws"] == bridge["n_draws"]
        for name in ("scale", "jitter"):
            assert found[name] == pytest.approx(bridge[name], 1e-9, 0)
