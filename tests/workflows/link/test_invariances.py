import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from cjlink import fit_link
from cjlink.model import Judge
from tests.workloads import brought, given_judge, simulate

SWAPPED = {"A_set": "B_set", "A_item": "B_item", "B_set": "A_set", "B_item": "A_item"}


@pytest.mark.parametrize("estimator", ["E1", "E2", "E3-MAP"])
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 999),
    size=st.integers(2, 6),
    beta=st.floats(-0.5, 0.5),
    epsilon=st.sampled_from([0, 0.1]),
)
def test_invariances(estimator, seed, size, beta, epsilon):
    workload = simulate(size, 12, 25, 0.6, seed, Judge(beta, epsilon))
    rows, start = workload.frame, brought(workload)

    def fit(link_input, beta=beta):
        return fit_link(link_input, estimator, contract=given_judge(Judge(beta, epsilon)))

    def numbers(link, sign=1):
        return np.r_[
            sign * link.offset.delta_mean,
            link.offset.delta_sd,
            sign * link.locations.mean,
            link.locations.sd,
        ]

    expected, reversed_rows = numbers(fit(start)), rows.assign(y_A=1 - rows["y_A"])
    negated = evolve(
        brought(workload, reversed_rows),
        points={name: -points for name, points in start.points.items()},
        draws={name: -draws for name, draws in start.draws.items()},
    )
    shuffled = brought(workload, rows.sample(frac=1, random_state=seed))
    assert np.array_equal(numbers(fit(shuffled)), expected)
    swapped = brought(workload, reversed_rows.rename(columns=SWAPPED))
    np.testing.assert_allclose(numbers(fit(swapped, -beta)), expected, atol=1e-6)
    np.testing.assert_allclose(numbers(fit(negated, -beta), -1), expected, atol=1e-6)
    from_spoke = fit(brought(workload, hub="S"))
    np.testing.assert_allclose(numbers(from_spoke, -1)[:2], expected[:2], atol=1e-6)
