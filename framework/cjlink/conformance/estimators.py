"""The checks that any estimator can be put through, on a small simulated link."""

import tempfile
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import CheckError, CjlinkError
from cjlink.evidence import read_judgements
from cjlink.kernel.contract import ContractSource
from cjlink.model import Pairs, Workers
from cjlink.model.evidence import Evidence
from cjlink.model.workers import Jobs
from cjlink.workflows.findings import differing
from cjlink.workflows.folders import load_contract
from cjlink.workflows.link.estimators import choose_estimators
from cjlink.workflows.link.findings import PARTS, link_numbers
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.result import LinkResult, win_probabilities
from cjlink.workflows.link.sessions import load_link_session, start_link_session
from cjlink.workflows.link.terms import LinkTerms

_SIZES, _OFFSET, _BETA, _EPSILON = {"H": 7, "S": 6}, 0.8, 0.2, 0.02
_SWAPPED = {"A_set": "B_set", "A_item": "B_item", "B_set": "A_set", "B_item": "A_item"}


@frozen
class Outcome:
    """The outcome of one check.

    Attributes
    ----------
    check : str
        What was checked.
    fault : str or None
        What went wrong, or None if the check passed.
    """

    check: str
    fault: str | None


def _require(holds: Any, fault: str) -> None:
    if not np.all(holds):
        raise CheckError(fault)


def check_estimator(name: str, *, contract: ContractSource = None, jobs: Jobs = 1) -> list[Outcome]:
    """Put an estimator through every check, on a small simulated link.

    A sampler is allowed 4 Monte Carlo standard errors, beyond the `tolerance` that holds for any
    estimator.

    Parameters
    ----------
    name : str
        A plugin's `id@version`, or the label of an estimator in the contract.
    contract : str, path or Contract, optional
        A shipped `id@version`, a YAML file or a loaded contract. Without it, the default contract
        is used.
    jobs : int, default 1
        The number of processes to use. It changes no result.

    Returns
    -------
    list of Outcome
        One for each check. A check that fails raises nothing.

    Raises
    ------
    InputError
        If there is no such estimator.

    Examples
    --------
    >>> assert not any(outcome.fault for outcome in check_estimator("E3-EP"))
    """
    outcomes: list[Outcome] = []
    with Workers.of(jobs) as workers:
        trial = _Trial(name, contract, workers)
        for check, run in _CHECKS.items():
            workers.progress("Checking", len(outcomes), len(_CHECKS))
            try:
                run(trial)
                outcomes.append(Outcome(check, None))
            except CjlinkError as fault:
                outcomes.append(Outcome(check, str(fault)))
    return outcomes


def _simulated() -> LinkInput:
    rng = np.random.default_rng(7)
    sets = np.repeat(list(_SIZES), list(_SIZES.values()))
    items = np.array([f"i{i:02d}" for i in range(len(sets))])
    shapes = {name: rng.permutation(np.linspace(-1.2, 1.2, n)) for name, n in _SIZES.items()}
    theta = np.r_[shapes["H"], shapes["S"] + _OFFSET]
    a, b = np.array([rng.choice(len(sets), 2, replace=False) for _ in range(400)]).T
    won = rng.logistic(size=len(a)) < theta[a] - theta[b] + _BETA
    rows = {"A_set": sets[a], "A_item": items[a], "B_set": sets[b], "B_item": items[b], "y_A": won}
    return LinkInput(
        evidence=read_judgements(pd.DataFrame(rows)),
        hub="H",
        spokes=("S",),
        points=shapes,
        draws={name: rng.normal(z, 0.4, (400, len(z))) for name, z in shapes.items()},
    )


class _Trial:
    def __init__(self, name: str, contract: ContractSource, workers: Workers) -> None:
        self.contract, (self.label,) = choose_estimators(load_contract(contract), [name])
        self.input, self.workers = _simulated(), workers
        self.rows = self.input.evidence.rows
        self.pairs = Pairs(*np.triu_indices(sum(_SIZES.values()), 1))

    def fit(
        self,
        rows: pd.DataFrame | None = None,
        beta: float = _BETA,
        out: str | None = None,
        **changes: Any,
    ) -> LinkResult:
        evidence = Evidence(self.rows if rows is None else rows, self.input.evidence.items)
        judge = {"judge.variant": "btl_e_b", "judge.beta": beta, "judge.epsilon": _EPSILON}
        contract = self.contract.amended(judge | {"priors.shape.sd": 1, "priors.offset.mean": 0})
        given = evolve(self.input, evidence=evidence, **changes)
        session = start_link_session(
            given, self.label, contract=contract, out=out, jobs=self.workers
        )
        found = session.links[0].diagnostics
        fault = f"The fit is invalid ({found.failure_code}): {found.failure_message}"
        _require(found.fit_valid, fault)
        return session.links[0]

    @cached_property
    def base(self) -> LinkResult:
        return self.fit()

    def agrees(self, other: LinkResult, sign: int = 1, only: slice = slice(None)) -> None:
        for part, factor in (("mean", sign), ("sd", 1)):
            was, now = link_numbers(self.base, part), link_numbers(other, part)
            now = evolve(now, values=factor * now.values)
            moved = (was.values - now.values).iloc[only].abs().max()
            _require(~differing(was, now)[only], f"A {part} moved by {moved:.3g}.")


def _shape(trial: _Trial) -> None:
    link, n_hub = trial.base, _SIZES["H"]
    mean, offset = link.locations.mean, link.offset
    _require(abs(mean[:n_hub].mean()) < 1e-6, "The hub's locations do not average zero.")
    _require(abs(mean[n_hub:].mean() - offset.delta_mean) < 1e-6, "The spoke's do not average δ.")
    _require(abs(offset.delta_mean - _OFFSET) < 0.7, f"The offset is far from the true {_OFFSET}.")
    outside = (mean < link.locations.lower) | (mean > link.locations.upper)
    _require(~outside, "A location lies outside its own interval.")


def _covariance(trial: _Trial) -> None:
    link = trial.base
    if not link.diagnostics.covariance_valid:
        return
    contrasts = link.uncertainty.contrast_covariance(trial.pairs)
    _require(contrasts.shape == (len(trial.pairs),) * 2, "It is not pairs × pairs.")
    _require(np.allclose(contrasts, contrasts.T), "It is not symmetric.")
    _require(np.linalg.eigvalsh(contrasts) > -1e-8, "It is not positive semidefinite.")
    variance = np.diagonal(np.asarray(link.uncertainty.item_covariance))
    _require(np.allclose(variance, link.locations.sd**2, atol=1e-6), "It disagrees with the SDs.")


def _determinism(trial: _Trial) -> None:
    again = trial.fit()
    for part in PARTS:
        was, now = (link_numbers(link, part).values for link in (trial.base, again))
        same = np.isclose(was, now, rtol=0, atol=1e-12, equal_nan=True)
        _require(same, "The same input and seed gave other numbers.")


def _row_order(trial: _Trial) -> None:
    trial.agrees(trial.fit(trial.rows[::-1]))


def _sides(trial: _Trial) -> None:
    swapped = trial.rows.rename(columns=_SWAPPED).assign(y_A=1 - trial.rows["y_A"])
    trial.agrees(trial.fit(swapped, -_BETA))


def _negation(trial: _Trial) -> None:
    points, draws = ({k: -v for k, v in x.items()} for x in (trial.input.points, trial.input.draws))
    reversed_rows = trial.rows.assign(y_A=1 - trial.rows["y_A"])
    trial.agrees(trial.fit(reversed_rows, -_BETA, points=points, draws=draws), -1)


def _roles(trial: _Trial) -> None:
    trial.agrees(trial.fit(hub="S", spokes=("H",)), -1, only=slice(1))


def _zero_cross(trial: _Trial) -> None:
    offset = trial.fit(trial.rows[trial.rows["A_set"] == trial.rows["B_set"]]).offset
    prior = 0, trial.contract.terms(LinkTerms).priors.offset.sd
    found = offset.delta_mean, offset.delta_sd
    _require(np.allclose(found, prior), "The offset is not its prior.")


def _storage(trial: _Trial) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fresh, stored = trial.fit(out=folder), load_link_session(folder).links[0]
    pairs = trial.pairs
    p = win_probabilities(stored, pairs)
    _require(p == win_probabilities(fresh, pairs), "A stored result predicts differently.")
    eta = stored.locations.mean[pairs.a] - stored.locations.mean[pairs.b] + _BETA
    _require((p > 0.5)[abs(eta) > 0.2] == (eta > 0)[abs(eta) > 0.2], "It favours the lower item.")
    turned = win_probabilities(stored, Pairs(pairs.b, pairs.a))
    _require(p + turned > 1, "β does not favour the item that is shown first.")
    unordered = Pairs(np.r_[pairs.a, pairs.b], np.r_[pairs.b, pairs.a], 0.0)
    total = win_probabilities(stored, unordered).reshape(2, -1).sum(axis=0)
    _require(np.allclose(total, 1), "β acts on pairs whose order is not known.")


_CHECKS: dict[str, Callable[[_Trial], None]] = {
    "result shape": _shape,
    "contrast covariance": _covariance,
    "determinism": _determinism,
    "row order": _row_order,
    "swapping A and B, with β negated": _sides,
    "negating everything": _negation,
    "swapping hub and spoke": _roles,
    "zero cross rows": _zero_cross,
    "storing and predicting": _storage,
}
