"""The interface of a plugin that checks each judge. What it finds is reported, and moves no fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from attrs import frozen
from attrs.validators import ge, gt, le
from numpy.typing import NDArray

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.outputs import is_numeric, require, require_type
from cjlink.model.plugin import OutputChecks, Plugin, later_setting
from cjlink.model.scale_problem import ScaleProblem
from cjlink.model.scaler import ScaleFit


@frozen(kw_only=True)
class JudgeCheckSettings:
    """The settings that the `Settings` of every judge check extend.

    Attributes
    ----------
    false_alarm : float
        The chance that one of its tests flags anyone in a sound panel.
    refit_up_to : int
        A part of a scale is fitted again without its flagged judges, to show what excluding them
        would do, unless it has more distinct rows than this.
    """

    false_alarm: float = later_setting(0.05, [gt(0), le(1)])
    refit_up_to: int = later_setting(50_000, ge(0))


JudgeCheckSettingsT = TypeVar("JudgeCheckSettingsT", bound=JudgeCheckSettings)


@frozen(eq=False, kw_only=True)
class FittedRows:
    """Wins and losses, each beside the chance that a fit gave it.

    Attributes
    ----------
    judge : ndarray of int
    a_won, count, chance : ndarray of float
        1 or 0; the number of such judgements; and the fitted chance that A wins.
    ordered : ndarray of bool
        Whether A was shown first.
    fit : ndarray of int
        Equal in the rows that one fit treated alike.
    """

    judge: Ints
    a_won: Floats
    count: Floats
    chance: Floats
    ordered: Mask
    fit: Ints


@frozen(eq=False, kw_only=True)
class JudgeProblem:
    """One panel of judges, who are numbered from 0.

    Attributes
    ----------
    named : ndarray of bool, of shape (judges,)
        The rows that name no judge count as those of one, for whom this is false.
    median_time, timed_rows : ndarray of shape (judges,)
        Each judge's median time, or NaN, and the number of rows behind it.
    rows : FittedRows or None
        For a check that needs `"chances"`.
    scale : tuple of ScaleProblem and ScaleFit, or None
        For one that needs a `"scale"`: the joint scale of the panel's rows.
    """

    named: Mask
    median_time: Floats
    timed_rows: Ints
    rows: FittedRows | None = None
    scale: tuple[ScaleProblem, ScaleFit] | None = None


@frozen(eq=False, kw_only=True)
class JudgeFindings:
    """What a check found. Every array has a value for each judge.

    Attributes
    ----------
    disagrees, leans, too_fast : ndarray of bool
        Those who do not follow the others, who favour one side, and who take too little time.
    figures : mapping of str to ndarray
        Columns for the table of judges. A report shows `agreement`, `infit`, `infit_expected`,
        `first_share`, `first_expected` and `median_time`, and `judges.csv` has any others too.
    """

    disagrees: Mask
    leans: Mask
    too_fast: Mask
    figures: Mapping[str, NDArray[Any]]


def _check_findings(found: JudgeFindings, problem: JudgeProblem, _: object) -> None:
    require_type(found, JudgeFindings)
    flags = found.disagrees, found.leans, found.too_fast
    require([np.asarray(flag).dtype == bool for flag in flags], "flags that are not booleans")
    for column in (*flags, *found.figures.values()):
        fits = is_numeric(column) and column.shape == problem.named.shape
        require(fits, "a column that is not one number for each judge")


class JudgeCheck(Plugin[JudgeCheckSettingsT], ABC):
    """The base class of a plugin that checks each judge. `describe` receives no facts.

    Its `Settings` extend `JudgeCheckSettings`.

    Attributes
    ----------
    needs : {"chances", "scale"}
        Whether it reads the chances that the command's own fit gives, or a joint scale. A link or
        an equating fits one for it.
    """

    kind = "judge_check"
    output_checks: ClassVar[OutputChecks] = {"check": _check_findings}
    needs: ClassVar[Literal["chances", "scale"]]

    @abstractmethod
    def check(self, problem: JudgeProblem, settings: JudgeCheckSettingsT) -> JudgeFindings:
        """Check every judge of one panel.

        Parameters
        ----------
        problem : JudgeProblem
            The panel's judgements, and the fit to them.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        JudgeFindings
        """
