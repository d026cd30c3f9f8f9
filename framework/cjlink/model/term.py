"""A term of the joint scale: its name, columns and prior, when it is present, and its words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from attrs import field, frozen

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.priors import BetaPrior, LogNormalPrior
from cjlink.model.scale_problem import ScalePairs, ScaleProblem


class Key(NamedTuple):
    """A key of the contract that a term reads, under `scale.terms` or `scale.priors`.

    Attributes
    ----------
    name, meaning : str
    kind : type
        `bool` for a switch. For a prior it is `LogNormalPrior`, for an SD that is learnt; `float`,
        for one that is known; or `BetaPrior`.
    """

    name: str
    meaning: str
    kind: type[bool | float | LogNormalPrior | BetaPrior] = bool


@frozen(eq=False)
class Columns:
    """How some items or pairs reach one group of Normal unknowns, which share an SD.

    Attributes
    ----------
    keys : sequence of ndarray of int
        Whole numbers from 0, each of which stands for an unknown. With one array, each item or pair
        gains the unknown of its key. With two, it gains the first and loses the second. A negative
        key, or one that the fit never met, stands for a new unknown, which is drawn from the prior.
    active : ndarray of bool
        The items or pairs that have the term.
    values : ndarray of float, or float
        What multiplies the unknown of each key.
    learnt_from : ndarray of bool, optional
        Those whose keys get an unknown in the fit. By default, all that are active.
    label : str
        It tells the groups apart, where a term has several. The term's sentence may hold `{}`, for
        the label.
    of_judges : bool
        Whether these unknowns are ways in which judges differ about quality.
    block : tuple of str and int, optional
        A name, and a divisor that takes a key to its block. No pair may reach two blocks of one
        name. Such unknowns are eliminated block by block, which is quick.
    """

    keys: Sequence[Ints]
    active: Mask
    values: Floats | float = 1.0
    learnt_from: Mask | None = field(default=None, kw_only=True)
    label: str = field(default="", kw_only=True)
    of_judges: bool = field(default=False, kw_only=True)
    block: tuple[str, int] | None = field(default=None, kw_only=True)


@frozen
class FittedTerm:
    """A term that a fit had.

    Attributes
    ----------
    name : str
    sentence : str
        It ends "The model had …". `$by`, `$covariate` and `$nested` stand for the headings that the
        user gave, and `$cluster_0` and `$adjustment_0` onwards for the names of those.
    credit : tuple of str
    """

    name: str
    sentence: str
    credit: tuple[str, ...] = ()


def _always(problem: ScaleProblem) -> bool:
    return True


@frozen(kw_only=True)
class Term:
    """One row of the table of a scale plugin's `terms`.

    Attributes
    ----------
    name : str
        If its SD is learnt, a result gives that as `NAME_sd`.
    switch : Key or None
        What allows it, under `scale.terms`. A contract that lacks the key leaves the term out.
    priors : tuple of Key
        What it reads under `scale.priors`. The first is the prior of its unknowns' SD.
    present : callable
        Takes the `ScaleProblem`, and says whether its rows can show the term.
    acts_on : {"location", "quality", "side"} or None
        For a Normal term: whether it is part of each item's location, is added to a pair's
        difference before the judge's sharpness multiplies that, or is added afterwards.
    columns : callable or None
        For a Normal term: takes the problem and some `ScalePairs`, and gives its `Columns`, which
        are those of the items if it acts on the location. It is called for new pairs too.
    sampled : bool
        For a term of the location: whether other work like this would draw it afresh.
    sentence : str
        As in `FittedTerm`. It may be empty.
    credit : tuple of str
        The references for that sentence.
    """

    name: str
    switch: Key | None = None
    priors: tuple[Key, ...] = ()
    present: Callable[[ScaleProblem], bool] = _always
    acts_on: Literal["location", "quality", "side"] | None = None
    columns: Callable[[ScaleProblem, ScalePairs], Iterable[Columns]] | None = None
    sampled: bool = False
    sentence: str = ""
    credit: tuple[str, ...] = ()

    def is_in(self, problem: ScaleProblem) -> bool:
        """Whether the contract allows it, and the rows can show it."""
        allowed = self.switch is None or problem.terms.get(self.switch.name, False)
        return allowed and self.present(problem)

    def columns_in(self, problem: ScaleProblem) -> Iterator[Columns]:
        """Those of its groups of unknowns that the problem's own items or rows reach."""
        if self.columns and self.is_in(problem):
            yield from (each for each in self.columns(problem, problem.rows) if each.active.any())


def fitted_terms(table: Iterable[Term], problem: ScaleProblem) -> tuple[FittedTerm, ...]:
    """Those of these terms that a fit of this problem has."""
    found = []
    for term in table:
        if term.columns:
            labels = [columns.label for columns in term.columns_in(problem)]
        else:
            labels = [""] if term.is_in(problem) else []
        found += [FittedTerm(term.name, term.sentence.format(x), term.credit) for x in labels]
    return tuple(found)
