"""Each judge's infit and side bias, against the chances that a fit gave their rows."""

import math

import numpy as np

from cjlink.model import (
    FittedRows,
    Floats,
    JudgeCheck,
    JudgeCheckSettings,
    JudgeFindings,
    JudgeProblem,
    Mask,
)
from cjlink.model.arrays import sum_by
from cjlink_plugins.checks.skewed_sums import normal_deviate

_NEWTON_STEPS, _SHARPEST = 6, 5


class JudgeInfit(JudgeCheck[JudgeCheckSettings]):
    """Infit is Σ(y − p)² / Σ p(1 − p) over a judge's wins and losses, where p is the fitted chance
    (Wright and Masters, 1982).

    Scores flatter the rows that they were fitted to, so no fixed limit suits every study.
    `infit_expected` is what the whole panel would score on that judge's pairs, and `infit_p` tests
    the judge against it, on the high side. `side_p` is a two-sided test of how often the judge
    chose the item shown first. Both correct for skewness by the cube root of Wilson and Hilferty
    (1931). A judge is flagged, as `misfit` or `side_biased`, if p is under `false_alarm` divided by
    the number of judges. So one who made few judgements can be poor and go unflagged.
    """

    id = "judge_infit"
    version = 1
    summary = "Infit and side bias, against what the whole panel would show on the same pairs."
    description = "Each judge's infit and choice of sides were tested against the whole panel's."
    needs = "chances"
    Settings = JudgeCheckSettings

    def check(self, problem: JudgeProblem, settings: JudgeCheckSettings) -> JudgeFindings:
        rows = problem.rows
        assert rows
        y, p, ordered = rows.a_won, rows.chance, rows.ordered

        def total(values: Floats | Mask) -> Floats:
            return sum_by(rows.judge, rows.count * values, len(problem.named))

        def flagged(p_values: Floats) -> Mask:
            """By Bonferroni's rule, over the judges who could be tested."""
            tested: Mask = np.isfinite(p_values) & problem.named
            return np.asarray(tested & (p_values * tested.sum() < settings.false_alarm))

        variance, lean = p * (1 - p), 1 - 2 * p
        with np.errstate(divide="ignore", invalid="ignore"):
            # (y − p)² = p(1 − p) + (1 − 2p)(y − p), so infit is linear in y. The panel has y ~ q.
            q = _as_sharp_as_the_panel(rows)
            misfit_z = normal_deviate(
                total(lean * (y - q)),
                total(lean**2 * q * (1 - q)),
                total(lean**3 * q * (1 - q) * (1 - 2 * q)),
            )
            side_z = normal_deviate(
                total(ordered * (y - p)),
                total(ordered * variance),
                total(ordered * variance * lean),
            )
            infit_p, side_p = _upper_tail(misfit_z), 2 * _upper_tail(np.abs(side_z))
            misfit, side_biased = flagged(infit_p), flagged(side_p)
            return JudgeFindings(
                disagrees=misfit,
                leans=side_biased,
                too_fast=np.zeros(len(misfit), bool),
                figures={
                    "infit": total((y - p) ** 2) / total(variance),
                    "infit_expected": 1 + total(lean * (q - p)) / total(variance),
                    "infit_p": infit_p,
                    "ordered_judgements": total(ordered).astype(int),
                    "first_share": total(ordered * y) / total(ordered),
                    "first_expected": total(ordered * p) / total(ordered),
                    "side_p": side_p,
                    "misfit": misfit,
                    "side_biased": side_biased,
                },
            )


def _as_sharp_as_the_panel(rows: FittedRows) -> Floats:
    """logit q = s · logit p, with the s at which each fit's infit is just as q expects."""
    half_logit = np.arctanh(np.clip(2 * rows.chance - 1, -1 + 1e-12, 1 - 1e-12))
    weight = rows.count * (2 * rows.chance - 1)
    s = np.ones(rows.fit.max(initial=0) + 1)
    for _ in range(_NEWTON_STEPS):
        tanh = np.tanh(s[rows.fit] * half_logit)
        excess = sum_by(rows.fit, weight * (2 * rows.a_won - 1 - tanh), len(s))
        slope = sum_by(rows.fit, weight * half_logit * (1 - tanh**2), len(s))
        s = np.clip(s + np.nan_to_num(excess / slope), 0, _SHARPEST)
    q: Floats = 0.5 + 0.5 * np.tanh(s[rows.fit] * half_logit)
    return q


def _upper_tail(z: Floats) -> Floats:
    return np.array([math.erfc(value / math.sqrt(2)) / 2 for value in z.tolist()])
