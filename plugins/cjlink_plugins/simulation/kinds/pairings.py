"""Who meets whom. Each kind gives the items' true scores and sets, and the pairs to be judged."""

from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from attrs import evolve, frozen
from numpy.random import Generator

from cjlink.model import Floats, Ints

Pairing: TypeAlias = Literal[
    "random",
    "adaptive",
    "baseline",
    "baseline first",
    "level chain",
    "drifting chain",
    "schools, 0 rows",
    "schools, 1 row",
    "schools, 5 rows",
    "schools, a fifth",
    "simplified pairs",
    "matched on marks",
    "best as anchors",
    "outliers",
    "sets of one",
    "many parts",
    "390 to 10",
]


@frozen
class Size:
    """What is asked of a design. A kind takes more items or rows where it needs them."""

    items: int
    seen: float
    """The rows that an item is in."""
    sets: int = 0
    """At 0, the kind draws their number."""
    mixed_schools: bool = False
    """Whether each school has items of both sets, where there are two."""


@frozen(eq=False)
class Field:
    theta: Floats
    set_of: Ints | None
    pairs: Ints | None
    """Of shape (2, rows). An adaptive design has none until it is judged."""
    school_of: Ints | None = None
    """Where items are judged mostly by their own school's judges."""
    marks: Floats | None = None
    sides_are_fixed: bool = False


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _spread(rng: Generator) -> float:
    """About that of the published sessions."""
    return float(1.25 * np.exp(0.45 * rng.standard_normal()))


def _among(rng: Generator, items: Ints, rows: int) -> Ints:
    """Pairs at random, in rounds that each show every item once."""
    size = len(items)
    rounds = [rng.permutation(items)[: size // 2 * 2] for _ in range(-(-rows // (size // 2)))]
    return np.concatenate(rounds).reshape(-1, 2).T[:, :rows]


def _between(rng: Generator, one: Ints, other: Ints, rows: int) -> Ints:
    return np.array([rng.choice(one, rows), rng.choice(other, rows)])


def _rows(items: int, seen: float) -> int:
    return max(round(items * seen / 2), 1)


def _equal_groups(count: int, each: int) -> tuple[Ints, Ints]:
    """The members of each group, and the group of each item."""
    return np.arange(count * each).reshape(count, each), np.repeat(np.arange(count), each)


def _in_sets(rng: Generator, size: Size, most: int) -> tuple[Floats, Ints | None]:
    """Unless their number is asked for, half of the designs name no sets and the rest a few."""
    items, n_sets = size.items, size.sets
    theta = _spread(rng) * rng.standard_normal(items)
    if not n_sets:
        has_none = items < 8 or rng.random() < 0.5
        n_sets = 1 if has_none else int(rng.integers(2, min(most, items // 4) + 1))
    if n_sets == 1:
        return theta, None
    set_of = np.arange(items) * n_sets // items
    return theta + 0.7 * rng.standard_normal(n_sets)[set_of], set_of


def at_random(rng: Generator, size: Size) -> Field:
    theta, set_of = _in_sets(rng, size, 5)
    return Field(theta, set_of, _among(rng, np.arange(size.items), _rows(size.items, size.seen)))


def adaptive(rng: Generator, size: Size) -> Field:
    return Field(*_in_sets(rng, size, 2), None)


def baseline(rng: Generator, size: Size, is_first: bool = False) -> Field:
    theta = _spread(rng) * rng.standard_normal(size.items)
    others = np.repeat(np.arange(1, size.items), round(size.seen))
    return Field(theta, None, np.array([0 * others, others]), sides_are_fixed=is_first)


def chain(rng: Generator, size: Size, drifting: bool = False) -> Field:
    n_sets = size.sets or round(log_uniform(rng, 2, 30))
    each = max(size.items // n_sets, 4)
    members, set_of = _equal_groups(n_sets, each)
    steps = 0.4 * rng.standard_normal(n_sets) + (rng.uniform(0.2, 0.8) if drifting else 0)
    levels = steps.cumsum() if drifting else steps
    within = _rows(each, size.seen)
    across = round(log_uniform(rng, 5, max(within / 2, 6)))
    pairs = [_among(rng, own, within) for own in members]
    pairs += [_between(rng, members[at], members[at + 1], across) for at in range(n_sets - 1)]
    theta = levels[set_of] + _spread(rng) * rng.standard_normal(len(set_of))
    return Field(theta, set_of, np.hstack(pairs))


def best_as_anchors(rng: Generator, size: Size) -> Field:
    """A few of each year's best, by marks that nobody gives, are judged with the next year."""
    n_sets = size.sets or int(rng.integers(2, 7))
    each = max(size.items // n_sets, 20)
    members, set_of = _equal_groups(n_sets, each)
    spread = _spread(rng)
    theta = rng.uniform(0, 1) * set_of + spread * rng.standard_normal(len(set_of))
    marks = theta + spread / 2 * rng.standard_normal(len(theta))
    best = [own[np.argsort(marks[own])[-(each // 7) :]] for own in members]
    pools = [members[0], *(np.r_[own, last] for own, last in zip(members[1:], best, strict=False))]
    pairs = [_among(rng, pool, _rows(len(pool), max(size.seen, 6))) for pool in pools]
    return Field(theta, set_of, np.hstack(pairs))


def with_outliers(rng: Generator, size: Size) -> Field:
    """One item in thirty is wrecked on purpose, as an attention check."""
    field = at_random(rng, evolve(size, items=max(size.items, 30)))
    field.theta[::30] = field.theta.min() - rng.uniform(1, 4)
    return field


def schools(rng: Generator, size: Size, joined_by: int | None) -> Field:
    """Nobody names the schools. They are one set, or each has two years, or they make up two.

    So many rows join each school to an earlier one. With None, a fifth of all are between schools.
    """
    n_schools = round(log_uniform(rng, 2, 12))
    each = max(size.items // n_schools, 12)
    if size.mixed_schools:  # Each school has as many items in one year as in the other.
        each -= each % 2
    within = _rows(each, max(size.seen, 6))
    members, school_of = _equal_groups(n_schools, each)
    year_of = np.arange(len(school_of)) % 2
    if not size.sets:
        set_of = [None, year_of, school_of % 2][rng.integers(3)]
    elif size.sets == 1:
        set_of = None
    else:
        set_of = year_of if size.mixed_schools else school_of % 2

    theta = rng.standard_normal(n_schools)[school_of]
    own = _spread(rng) * rng.standard_normal(len(theta))
    if size.mixed_schools:
        # The years then differ alike in every school, so a fit of one school has the same truth.
        cell = 2 * school_of + year_of
        own -= (np.bincount(cell, own) / np.bincount(cell))[cell]
    theta += own
    if set_of is not None:
        theta += 0.7 * rng.standard_normal(2)[set_of]

    pairs = [_among(rng, of_school, within) for of_school in members]
    if joined_by is None:
        one, step = rng.integers(n_schools, size=(2, n_schools * within // 4))
        other = (one + 1 + step % (n_schools - 1)) % n_schools
        pairs.append(members[np.array([one, other]), rng.integers(each, size=(2, len(one)))])
    else:
        for at in range(1, n_schools):
            pairs.append(_between(rng, members[at], members[rng.integers(at)], joined_by))
    return Field(theta, set_of, np.hstack(pairs), school_of)


def simplified(rng: Generator, size: Size) -> Field:
    """Each script meets the other set once or twice. Half of the designs give the marks."""
    each = max(size.items // 2, 30)
    set_of, marks = np.repeat([0, 1], each), rng.uniform(10, 90, 2 * each).round()
    quality = 0.85 * (marks - 50) / marks.std() + 0.5 * rng.standard_normal(2 * each)
    theta = _spread(rng) * quality + 0.7 * rng.standard_normal() * set_of
    rounds = [[np.arange(each), each + rng.permutation(each)] for _ in range(rng.integers(1, 3))]
    return Field(theta, set_of, np.hstack(rounds), marks=marks if rng.random() < 0.5 else None)


def matched(rng: Generator, size: Size) -> Field:
    """Each script meets its neighbours by marks that nobody gives, so the pairs form a ladder."""
    items = max(size.items, 30)
    marks = np.sort(rng.uniform(-1.7, 1.7, items))
    theta = _spread(rng) * (0.9 * marks + 0.4 * rng.standard_normal(items))
    reach = max(round(items * rng.uniform(0.03, 0.12)), 3)
    step = rng.integers(1, reach + 1, _rows(items, max(size.seen, 8)))
    lower = rng.integers(items - step)
    return Field(theta, None, np.array([lower, lower + step]))


def sets_of_one(rng: Generator, size: Size) -> Field:
    items = np.arange(np.clip(size.items, 10, 300))
    theta = _spread(rng) * rng.standard_normal(len(items))
    return Field(theta, items, _among(rng, items, _rows(len(items), size.seen)))


def many_parts(rng: Generator, size: Size) -> Field:
    n_parts = int(rng.integers(100, 300))
    each = max(size.items // n_parts, 3)
    members, _ = _equal_groups(n_parts, each)
    pairs = [_among(rng, own, _rows(each, size.seen)) for own in members]
    return Field(_spread(rng) * rng.standard_normal(members.size), None, np.hstack(pairs))


def far_apart(rng: Generator, size: Size) -> Field:
    """A few items, of which the best beats the worst about 39 times in 40."""
    items = min(size.items, 4)
    theta = np.linspace(0, rng.uniform(3, 4.3), items)
    return Field(theta, None, _among(rng, np.arange(items), _rows(items, 2 * max(size.seen, 100))))


PAIRINGS: dict[Pairing, Callable[[Generator, Size], Field]] = {
    "random": at_random,
    "adaptive": adaptive,
    "baseline": baseline,
    "baseline first": partial(baseline, is_first=True),
    "level chain": chain,
    "drifting chain": partial(chain, drifting=True),
    "schools, 0 rows": partial(schools, joined_by=0),
    "schools, 1 row": partial(schools, joined_by=1),
    "schools, 5 rows": partial(schools, joined_by=5),
    "schools, a fifth": partial(schools, joined_by=None),
    "simplified pairs": simplified,
    "matched on marks": matched,
    "best as anchors": best_as_anchors,
    "outliers": with_outliers,
    "sets of one": sets_of_one,
    "many parts": many_parts,
    "390 to 10": far_apart,
}


def possible_sets(pairing: Pairing, items: int) -> range:
    """The numbers of sets that can be asked of a kind. There are none if it fixes its own."""
    if pairing in ("random", "adaptive", "outliers"):
        return range(1, items + 1)
    if pairing in ("level chain", "drifting chain", "best as anchors"):
        return range(2, items + 1)
    return range(1, 3) if pairing.startswith("schools") else range(0)


def adaptive_rounds(rng: Generator, size: Size, judged: Callable[[Ints], Floats]) -> None:
    """After two rounds at random, each item meets its neighbour by the scores so far.

    `judged` takes some pairs, and gives A's share of each.
    """
    items = size.items
    n_rounds = int(np.clip(round(size.seen), 2, 30))
    each = max(round(size.seen / n_rounds), 1)
    score, shares = np.zeros(items), np.zeros(0)
    pairs = np.zeros((2, 0), int)
    for number in range(n_rounds):
        noise = rng.standard_normal((each, items)) * (100 if number < 2 else 0.3)
        new = np.argsort(score + noise)[:, : items // 2 * 2].reshape(-1, 2).T
        pairs, shares = np.hstack([pairs, new]), np.r_[shares, judged(new)]
        for _ in range(10):
            surprise = shares - 1 / (1 + np.exp(score[pairs[1]] - score[pairs[0]]))
            slope = np.bincount(pairs.ravel(), np.r_[surprise, -surprise], items) - score / 4
            score += slope / (np.bincount(pairs.ravel(), minlength=items) / 2.5 + 1 / 4)
