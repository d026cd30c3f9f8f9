"""What is fitted: η = A·x + offset, with A sparse and a Gaussian prior on the unknowns x."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from cjlink.model import Floats, Ints, LogNormalPrior
from cjlink.model.arrays import sum_by


class SparseRows(NamedTuple):
    """A sparse matrix with equally many entries in each row.

    It stands in for `scipy.sparse`, whose import would slow every command.

    Parameters
    ----------
    columns, values : ndarray of shape (entries in a row, rows)
        Pad a shorter row with values of zero. Entries in the same column add up.
    """

    columns: Ints
    values: Floats

    def times(self, x: Floats) -> Floats:
        """A·x."""
        product: Floats = np.einsum("er,er->r", self.values, x.take(self.columns))
        return product

    def transposed_times(self, y: Floats, size: int) -> Floats:
        """Aᵀ·y, for an A of `size` columns."""
        return sum_by(self.columns.ravel(), (self.values * y).ravel(), size)


class Group(NamedTuple):
    """Neighbouring unknowns that are N(0, sd²) beforehand: a stretch of the prior's diagonal.

    Parameters
    ----------
    size : int
    sd : float
        The SD or, if it is learnt, where the search for it starts.
    sd_prior : LogNormalPrior, optional
        With a prior, the SD is learnt.
    mean : {"random", "zero", "flat"}
        The prior of the group's own mean: N(0, sd² / size), as for independent unknowns; exactly
        zero; or flat, which leaves it to a `RankOne` term.
    """

    size: int
    sd: float
    sd_prior: LogNormalPrior | None = None
    mean: Literal["random", "zero", "flat"] = "random"


class RankOne(NamedTuple):
    """The factor exp(−½ precision·(vector·x − mean)²) of the prior.

    Parameters
    ----------
    vector : ndarray of shape (unknowns,)
    precision : float
        Of either sign, so long as the prior stays proper.
    mean : float
    """

    vector: Floats
    precision: float
    mean: float = 0.0


class Design:
    """Judgements whose winners won with probability ε/2 + (1 − ε)·logistic(η), and their prior.

    Parameters
    ----------
    rows : SparseRows
        A, with each row signed so that η favours its winner. No row is all zeros.
    count : ndarray of shape (rows,)
        The judgements that each row stands for. It may be a fraction.
    offset : ndarray of shape (rows,)
        The known part of each η.
    groups : sequence of Group
        The unknowns, laid end to end.
    terms : sequence of RankOne
        What the prior has beyond its diagonal.
    border_sd : sequence of float
        The prior SDs of a few more unknowns, which follow the groups and have a prior mean of
        zero. Groups that are joined only through these are still factorised apart.
    """

    def __init__(
        self,
        rows: SparseRows,
        count: Floats,
        offset: Floats,
        groups: Sequence[Group],
        terms: Sequence[RankOne] = (),
        border_sd: Sequence[float] = (),
    ) -> None:
        self.rows, self.count, self.offset = rows, count, offset
        self.groups, self.terms, self.border_sd = groups, terms, np.array(border_sd)
        self.sizes = np.array([group.size for group in groups])
        self.spans = [slice(*ends) for ends in pairwise([0, *self.sizes.cumsum()])]
        self.group_of = np.repeat(np.arange(len(groups)), self.sizes)
        self.size = len(self.group_of) + len(border_sd)
        self.learnt = np.array([group.sd_prior is not None for group in groups])
        self.centred = np.array([group.mean != "random" for group in groups])
        self.flat = [self.spans[at] for at, group in enumerate(groups) if group.mean == "flat"]
        priors = [group.sd_prior or LogNormalPrior(group.sd, 1) for group in groups]
        self.log_sd_prior_mean = np.log([prior.median for prior in priors])
        self.log_sd_prior_precision = np.array([prior.log_sd**-2 for prior in priors])


class Sites(NamedTuple):
    """All that a fit needs to keep.

    Parameters
    ----------
    precision, shift : ndarray of shape (rows,)
        exp(shift·η − ½ precision·η²) stands in for the likelihood of one judgement of each row.
    log_sd : ndarray of shape (groups,)
    """

    precision: Floats
    shift: Floats
    log_sd: Floats

    def unpack(self, packed: Floats) -> "Sites":
        """Undo `np.concatenate`, for sites of this shape."""
        n = len(self.precision)
        return Sites(packed[:n], packed[n : 2 * n], packed[2 * n :])
