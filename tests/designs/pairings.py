"""Who meets whom. Each kind gives the items' true scores and sets, and the pairs to be judged."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Field:
    theta: np.ndarray
    set_of: np.ndarray | None
    pairs: np.ndarray | None
    """Of shape (2, rows). An adaptive design has none until it is judged."""
    school_of: np.ndarray | None = None
    """Where items are judged mostly by their own school's judges."""
    marks: np.ndarray | None = None
    sides_are_fixed: bool = False


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _spread(rng):
    """About that of the published sessions."""
    return 1.25 * np.exp(0.45 * rng.standard_normal())


def _among(rng, items, rows):
    """Pairs at random, in rounds that each show every item once."""
    size = len(items)
    rounds = [rng.permutation(items)[: size // 2 * 2] for _ in range(-(-rows // (size // 2)))]
    return np.concatenate(rounds).reshape(-1, 2).T[:, :rows]


def _between(rng, one, other, rows):
    return np.array([rng.choice(one, rows), rng.choice(other, rows)])


def _rows(items, seen):
    return max(round(items * seen / 2), 1)


def _in_sets(rng, items, most):
    """Half of the designs name no sets. The rest have a few, whose levels differ."""
    theta = _spread(rng) * rng.standard_normal(items)
    if items < 8 or rng.random() < 0.5:
        return theta, None
    n_sets = rng.integers(2, min(most, items // 4) + 1)
    set_of = np.arange(items) * n_sets // items
    return theta + 0.7 * rng.standard_normal(n_sets)[set_of], set_of


def at_random(rng, items, seen):
    return Field(*_in_sets(rng, items, 5), _among(rng, np.arange(items), _rows(items, seen)))


def adaptive(rng, items, seen):
    return Field(*_in_sets(rng, items, 2), None)


def baseline(rng, items, seen, first=False):
    theta = _spread(rng) * rng.standard_normal(items)
    others = np.repeat(np.arange(1, items), round(seen))
    return Field(theta, None, np.array([0 * others, others]), sides_are_fixed=first)


def chain(rng, items, seen, drifting=False):
    n_sets = round(log_uniform(rng, 2, 30))
    size = max(items // n_sets, 4)
    members = np.arange(n_sets * size).reshape(n_sets, size)
    steps = 0.4 * rng.standard_normal(n_sets) + (rng.uniform(0.2, 0.8) if drifting else 0)
    set_of = np.repeat(np.arange(n_sets), size)
    levels = steps.cumsum() if drifting else steps
    across = round(log_uniform(rng, 5, max(_rows(size, seen) / 2, 6)))
    pairs = [_among(rng, own, _rows(size, seen)) for own in members]
    pairs += [_between(rng, *members[at : at + 2], across) for at in range(n_sets - 1)]
    theta = levels[set_of] + _spread(rng) * rng.standard_normal(len(set_of))
    return Field(theta, set_of, np.hstack(pairs))


def best_as_anchors(rng, items, seen):
    """A few of each year's best, by marks that nobody gives, are judged with the next year."""
    n_sets = rng.integers(2, 7)
    size = max(items // n_sets, 20)
    members = np.arange(n_sets * size).reshape(n_sets, size)
    set_of, spread = np.repeat(np.arange(n_sets), size), _spread(rng)
    theta = rng.uniform(0, 1) * set_of + spread * rng.standard_normal(len(set_of))
    marks = theta + spread / 2 * rng.standard_normal(len(theta))
    best = [own[np.argsort(marks[own])[-(size // 7) :]] for own in members]
    pools = [members[0], *(np.r_[own, last] for own, last in zip(members[1:], best, strict=False))]
    pairs = [_among(rng, pool, _rows(len(pool), max(seen, 6))) for pool in pools]
    return Field(theta, set_of, np.hstack(pairs))


def with_outliers(rng, items, seen):
    """One item in thirty is wrecked on purpose, as an attention check."""
    field = at_random(rng, max(items, 30), seen)
    field.theta[::30] = field.theta.min() - rng.uniform(1, 4)
    return field


def schools(rng, items, seen, joined_by):
    """Nobody names the schools. They are one set, or each has two years, or they make up two."""
    n_schools = round(log_uniform(rng, 2, 12))
    size, seen = max(items // n_schools, 12), max(seen, 6)
    members = np.arange(n_schools * size).reshape(n_schools, size)
    school_of = np.repeat(np.arange(n_schools), size)
    set_of = [None, np.arange(len(school_of)) % 2, school_of % 2][rng.integers(3)]
    theta = rng.standard_normal(n_schools)[school_of]
    theta += _spread(rng) * rng.standard_normal(len(theta))
    if set_of is not None:
        theta += 0.7 * rng.standard_normal(2)[set_of]
    pairs = [_among(rng, own, _rows(size, seen)) for own in members]
    if joined_by == "a fifth":
        one, step = rng.integers(n_schools, size=(2, n_schools * _rows(size, seen) // 4))
        other = (one + 1 + step % (n_schools - 1)) % n_schools
        pairs.append(members[[one, other], rng.integers(size, size=(2, len(one)))])
    else:
        for at in range(1, n_schools):
            pairs.append(_between(rng, members[at], members[rng.integers(at)], joined_by))
    return Field(theta, set_of, np.hstack(pairs), school_of)


def simplified(rng, items, seen):
    """Each script meets the other set once or twice. Half of the designs give the marks."""
    size = max(items // 2, 30)
    set_of, marks = np.repeat([0, 1], size), rng.uniform(10, 90, 2 * size).round()
    quality = 0.85 * (marks - 50) / marks.std() + 0.5 * rng.standard_normal(2 * size)
    theta = _spread(rng) * quality + 0.7 * rng.standard_normal() * set_of
    rounds = [[np.arange(size), size + rng.permutation(size)] for _ in range(rng.integers(1, 3))]
    return Field(theta, set_of, np.hstack(rounds), marks=marks if rng.random() < 0.5 else None)


def matched(rng, items, seen):
    """Each script meets its neighbours by marks that nobody gives, so the pairs form a ladder."""
    items = max(items, 30)
    marks = np.sort(rng.uniform(-1.7, 1.7, items))
    theta = _spread(rng) * (0.9 * marks + 0.4 * rng.standard_normal(items))
    reach = max(round(items * rng.uniform(0.03, 0.12)), 3)
    step = rng.integers(1, reach + 1, _rows(items, max(seen, 8)))
    lower = rng.integers(items - step)
    return Field(theta, None, np.array([lower, lower + step]))


def sets_of_one(rng, items, seen):
    items = int(np.clip(items, 10, 300))
    theta = _spread(rng) * rng.standard_normal(items)
    return Field(theta, np.arange(items), _among(rng, np.arange(items), _rows(items, seen)))


def many_parts(rng, items, seen):
    n_parts = rng.integers(100, 300)
    size = max(items // n_parts, 3)
    members = np.arange(n_parts * size).reshape(n_parts, size)
    pairs = [_among(rng, own, _rows(size, seen)) for own in members]
    return Field(_spread(rng) * rng.standard_normal(members.size), None, np.hstack(pairs))


def far_apart(rng, items, seen):
    """A few items, of which the best beats the worst about 39 times in 40."""
    items = min(items, 4)
    theta = np.linspace(0, rng.uniform(3, 4.3), items)
    return Field(theta, None, _among(rng, np.arange(items), _rows(items, 2 * max(seen, 100))))


PAIRINGS = {
    "random": at_random,
    "adaptive": adaptive,
    "baseline": baseline,
    "baseline first": lambda *given: baseline(*given, first=True),
    "level chain": chain,
    "drifting chain": lambda *given: chain(*given, drifting=True),
    "schools, 0 rows": lambda *given: schools(*given, 0),
    "schools, 1 row": lambda *given: schools(*given, 1),
    "schools, 5 rows": lambda *given: schools(*given, 5),
    "schools, a fifth": lambda *given: schools(*given, "a fifth"),
    "simplified pairs": simplified,
    "matched on marks": matched,
    "best as anchors": best_as_anchors,
    "outliers": with_outliers,
    "sets of one": sets_of_one,
    "many parts": many_parts,
    "390 to 10": far_apart,
}


def adaptive_rounds(rng, items, seen, judged):
    """After two rounds at random, each item meets its neighbour by the scores so far.

    `judged` takes some pairs, and gives A's share of each.
    """
    n_rounds = int(np.clip(round(seen), 2, 30))
    each = max(round(seen / n_rounds), 1)
    score, pairs, shares = np.zeros(items), np.zeros((2, 0), int), np.zeros(0)
    for number in range(n_rounds):
        noise = rng.standard_normal((each, items)) * (100 if number < 2 else 0.3)
        new = np.argsort(score + noise)[:, : items // 2 * 2].reshape(-1, 2).T
        pairs, shares = np.hstack([pairs, new]), np.r_[shares, judged(new)]
        for _ in range(10):
            surprise = shares - 1 / (1 + np.exp(score[pairs[1]] - score[pairs[0]]))
            slope = np.bincount(pairs.ravel(), np.r_[surprise, -surprise], items) - score / 4
            score += slope / (np.bincount(pairs.ravel(), minlength=items) / 2.5 + 1 / 4)
