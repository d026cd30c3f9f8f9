"""The joint scale's unknowns x, laid end to end, and the rows of the design that reach them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from cjlink.model import (
    Columns,
    Floats,
    Ints,
    LogNormalPrior,
    Mask,
    ScalePairs,
    ScaleProblem,
    Term,
)
from cjlink_plugins.numerics import ep

_MANY = 100_000  # Rows. With more, the design's columns are held in half the memory.
_HELD = 1e-3  # The SD of a prior that all but fixes a value,
_FLAT = 1e3  # and of one that says nothing.


class Unknowns(NamedTuple):
    """One group of a term's unknowns: its place among the groups and in x, and their keys."""

    term: Term
    columns: Columns
    group: int
    span: slice
    keys: Ints


class Entries(NamedTuple):
    """η = s·quality·x + side·x. Unknowns that the fit never met add the `new_` variances."""

    quality: ep.SparseRows
    side: ep.SparseRows
    new_quality: Floats
    new_side: Floats


class Layout:
    """Each item's own part comes first, a group to a set, and then each term that rows reach.

    Attributes
    ----------
    problem : ScaleProblem
    table : sequence of Term
    groups : list of Group
    unknowns : dict of Unknowns
        By the term's name, and then the label of its columns if they have one, as in `cluster 0`.
    size : int
    """

    def __init__(self, problem: ScaleProblem, table: Sequence[Term]) -> None:
        self.problem, self.table = problem, table
        self.counted_sizes = np.bincount(problem.set_of, problem.counted)
        if held := problem.stated.item_sd:
            self.item_sd_priors = [LogNormalPrior(sd, _HELD) for sd in held]
            self.pool = ep.Pool(problem.n_sets, _HELD)
        else:
            self.item_sd_priors = [problem.priors.item_sd] * problem.n_sets
            self.pool = ep.Pool(problem.n_sets, problem.priors.item_sd_spread)
        sets = zip(np.bincount(problem.set_of), self.item_sd_priors, strict=True)
        self.groups = [ep.Group(size, prior.median, prior) for size, prior in sets]
        self.size = problem.n_items
        self.unknowns: dict[str, Unknowns] = {}
        for term in table:
            for columns in term.columns_in(problem):
                self._add(term, columns)

    def _add(self, term: Term, columns: Columns) -> None:
        learnt_from = columns.active if columns.learnt_from is None else columns.learnt_from
        keys = _distinct(np.ravel([each[learnt_from] for each in columns.keys]))
        keys = keys[keys >= 0]
        span = slice(self.size, self.size + len(keys))
        if term.acts_on != "location":  # Those of pairs are made afresh, and may be large.
            columns = evolve(columns, keys=(), active=learnt_from[:0], values=1.0, learnt_from=None)
        self.unknowns[_name(term, columns)] = Unknowns(term, columns, len(self.groups), span, keys)
        prior = self.problem.priors[term.priors[0].name] if term.priors else _FLAT
        if isinstance(prior, LogNormalPrior):
            self.groups.append(ep.Group(len(keys), prior.median, prior))
        else:
            self.groups.append(ep.Group(len(keys), prior))
        self.size += len(keys)

    @cached_property
    def of_judges(self) -> Mask:
        """The groups in which judges differ about quality."""
        groups = [each.group for each in self.unknowns.values() if each.columns.of_judges]
        return np.isin(np.arange(len(self.groups)), groups)

    @cached_property
    def block_of(self) -> Ints:
        """Blocks of unknowns, of which a row reaches at most one. The rest are −1.

        They go by judge or by one cluster's level, whichever takes in more of the unknowns.
        """
        no_blocks = np.full(self.size, -1)
        by_name = {"": no_blocks}
        for each in self.unknowns.values():
            if each.columns.block:
                name, divisor = each.columns.block
                by_name.setdefault(name, no_blocks.copy())[each.span] = each.keys // divisor
        return max(by_name.values(), key=lambda block_of: np.count_nonzero(block_of >= 0))

    @cached_property
    def items(self) -> ep.SparseRows:
        """θ = items·x."""
        n_items = self.problem.n_items
        own = ep.SparseRows(np.arange(n_items)[None], np.ones((1, n_items)))
        shared = [(x, x.columns) for x in self.unknowns.values() if x.term.acts_on == "location"]
        return own.plus(_design_rows(shared, np.zeros(len(self.groups)), n_items)[0])

    @cached_property
    def item_matrix(self) -> Any:
        """`items`, compressed."""
        return self.items.compressed(self.size)

    @cached_property
    def lasting(self) -> Mask:
        """The unknowns that would hold for other work like this."""
        lasting = np.arange(self.size) >= self.problem.n_items
        for each in self.unknowns.values():
            if each.term.sampled:
                lasting[each.span] = False
        return lasting

    @cached_property
    def prior_factors(self) -> list[ep.RankOne]:
        """A link's prior on its offset."""
        prior = self.problem.stated.offset
        if prior is None:
            return []
        return [ep.RankOne(np.array([-1, 1]) @ self.set_means, prior.sd**-2, prior.mean)]

    @cached_property
    def set_means(self) -> Any:
        """Each set's mean location is its row of this sparse array, times x."""
        return self.means(self.problem.set_of, np.arange(self.problem.n_sets))

    def means(self, key_of: Ints, keys: Ints) -> Any:
        """As `set_means`, for the counted items that have each of these sorted keys."""
        from scipy.sparse import csr_array

        members = np.flatnonzero(self.problem.counted & np.isin(key_of, keys))
        row = np.searchsorted(keys, key_of[members])
        shape = len(keys), self.problem.n_items
        return csr_array((1 / np.bincount(row)[row], (row, members)), shape) @ self.item_matrix

    @cached_property
    def centre(self) -> Floats:
        """The mean location of all the counted items is this, times x."""
        return np.asarray(self.counted_sizes / self.counted_sizes.sum() @ self.set_means)

    @cached_property
    def origin(self) -> Floats:
        at = self.problem.origin
        return self.centre if at < 0 else np.asarray(self.set_means[[at]].toarray()[0])

    def entries(self, pairs: ScalePairs, log_sd: Floats | None = None) -> Entries:
        """The design's rows for these pairs. The `new_` variances need the groups' `log_sd`."""
        columns, values = self.items
        a, in_a = columns[:, pairs.a], values[:, pairs.a]
        b, in_b = columns[:, pairs.b], values[:, pairs.b]
        # What the two items share cancels, so that no column stands twice in a row.
        shared = a == b
        difference = ep.SparseRows(np.r_[a, b], np.r_[in_a - shared * in_b, ~shared * -in_b])

        variances = np.zeros(len(self.groups)) if log_sd is None else np.exp(2 * log_sd)
        quality, new_quality = _design_rows(self._reached("quality", pairs), variances, len(pairs))
        side, new_side = _design_rows(self._reached("side", pairs), variances, len(pairs))
        columns, values = difference.plus(quality)
        narrow: Ints = columns.astype(np.int32 if len(pairs) > _MANY else np.intp)
        return Entries(ep.SparseRows(narrow, values), side, new_quality, new_side)

    def _reached(self, acts_on: str, pairs: ScalePairs) -> Iterator[tuple[Unknowns, Columns]]:
        fitted = {each.term.name for each in self.unknowns.values()}
        for term in self.table:
            if term.columns and term.acts_on == acts_on and term.name in fitted:
                for columns in term.columns(self.problem, pairs):
                    if unknowns := self.unknowns.get(_name(term, columns)):
                        yield unknowns, columns


def _name(term: Term, columns: Columns) -> str:
    return f"{term.name} {columns.label}".strip()


def _distinct(keys: Ints) -> Ints:
    """Several times as fast as `np.unique`, which hashes."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=keys[:1] - 1) > 0]


def _design_rows(
    reached: Iterable[tuple[Unknowns, Columns]], variances: Floats, n_rows: int
) -> tuple[ep.SparseRows, Floats]:
    """The rows, and the variance that each gets from keys which have no unknown."""
    places, values, new = [], [], np.zeros(n_rows)
    for unknowns, columns in reached:
        active = columns.active
        factors = np.broadcast_to(columns.values, (len(columns.keys), n_rows))
        for keys, factor, sign in zip(columns.keys, factors, (1.0, -1.0), strict=False):
            at = np.zeros(n_rows, np.intp)
            at[active] = np.searchsorted(unknowns.keys[:-1], keys[active])
            known = unknowns.keys[at] == keys
            places.append(unknowns.span.start + at)
            values.append(sign * factor * (active & known))
            new += variances[unknowns.group] * factor**2 * (active & ~known)
    shape = len(places), n_rows
    return ep.SparseRows(np.reshape(places, shape).astype(int), np.reshape(values, shape)), new
