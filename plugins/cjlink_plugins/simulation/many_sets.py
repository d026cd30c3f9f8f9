"""Any number of sets, with groups, before judges who differ in taste, sharpness and side."""

import re
from typing import Literal, NamedTuple

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, le, min_len

from cjlink.model import Floats, Ints, Mask, Rows, Sample, Simulator, limits
from cjlink.model.arrays import sum_by
from cjlink_plugins.simulation.true_unit import Panel

_SHARE = [ge(0.0), le(1.0)]
_EFFECT = re.compile(r"(?:set=)?(?P<set>.+?)(?:,[^,=]+=(?P<group>.+))?")


@frozen(kw_only=True)
class ManySetsSettings:
    sets: list[str] = field(factory=lambda: ["first", "last"], validator=min_len(2))
    """Their names. The metrics concern the first and the last, which are a link's hub and spoke."""
    items: int = field(default=50, validator=ge(2))
    """The size of each set."""
    sd: float = field(default=1.0, validator=ge(0))
    """The SD of its items. Without `groups` each set has exactly its stated mean; with them, its
    items are a fresh sample."""
    offset: float = 0.0
    """The last set less the first. The others lie evenly between."""
    groups: dict[str, float] = field(factory=dict)
    """The level of each group, by its name. They share a set's items equally."""
    effects: dict[str, float] = field(factory=dict)
    """What is added to a set, as `2025`, or to one of its groups, as `set=2025,grade=B`."""
    nest_size: int = field(default=1, validator=ge(1))
    """The items in each script."""
    nest_sd: float = field(default=0.0, validator=ge(0))
    """The SD of what they share."""
    rows: int = field(default=2000, validator=ge(1))
    """All the rows."""
    across: float = field(default=0.5, validator=_SHARE)
    """The share of them that is between sets."""
    meet: Literal["all", "chain"] = "all"
    """Which sets meet: all of them, or only neighbours."""
    held_out: int = field(default=200, validator=ge(0))
    """Further rows between the first set and the last, less their ties."""
    judges: int = field(default=10, validator=ge(1))
    """The size of the panel."""
    taste_sd: float = field(default=0.0, validator=ge(0))
    """The SD of a judge's liking for a set."""
    judge_slope_log_sd: float = field(default=0.0, validator=[ge(0), le(10)])
    """The SD of the log of their sharpness."""
    careless: float = field(default=0.0, validator=_SHARE)
    """The share of the judges who guess every time."""
    beta: float = 0.0
    """The side bias."""
    judge_beta_sd: float = field(default=0.0, validator=ge(0))
    """Its SD among the judges."""
    epsilon: float = field(default=0.0, validator=_SHARE)
    """The rate at which the other judges guess."""
    tie_threshold: float = field(default=0.0, validator=ge(0))
    """A judge who sees less difference than this gives a tie."""
    clusters: int = field(default=0, validator=ge(0))
    """The number of prompts."""
    cluster_sd: float = field(default=0.0, validator=ge(0))
    """The SD of an item's showing under each."""
    ordered: bool = True
    """Whether the data say which item was shown first."""

    def __attrs_post_init__(self) -> None:
        if len(set(self.sets) - {""}) < len(self.sets):
            raise ValueError("'sets' must each have a name of their own")
        if self.items < self.nest_size * max(len(self.groups), 1):
            raise ValueError("'items' must give each group at least one whole nest")
        if self.items * len(self.sets) > limits.ITEMS:
            raise ValueError(f"'items' must be at most {limits.ITEMS:,} in all the sets")
        if max(self.rows + self.held_out, self.judges * len(self.sets)) > limits.ROWS:
            fault = f"its rows, or its judges × sets, are past the limit of {limits.ROWS:,}"
            raise ValueError(fault)
        for selector in self.effects:
            set_name, group = _selected(selector)
            if set_name not in self.sets or group not in (None, *self.groups):
                fault = f"'effects' must name its `sets` and `groups`, unlike {selector!r}"
                raise ValueError(fault)


def _selected(selector: str) -> tuple[str, str | None]:
    """The set that an effect is for, or "" if that cannot be read, and any group within it."""
    if found := _EFFECT.fullmatch(selector):
        return found["set"], found["group"]
    return "", None


class ManySets(Simulator[ManySetsSettings]):
    id = "many_sets"
    version = 1
    summary = "Any number of sets, with groups, ties, clusters and judges who differ in taste."
    description = (
        "The simulator drew sets of Normal scores, and judged them in random pairs, by a panel "
        "whose members could differ in taste, sharpness and side bias."
    )
    Settings = ManySetsSettings

    def simulate(self, settings: ManySetsSettings, rng: np.random.Generator) -> Sample:
        sample = _sample(settings, rng, is_observable=False)
        assert sample
        return sample

    def simulate_observable(
        self, settings: ManySetsSettings, rng: np.random.Generator
    ) -> Sample | None:
        return _sample(settings, rng, is_observable=True)


def _sample(
    settings: ManySetsSettings, rng: np.random.Generator, is_observable: bool
) -> Sample | None:
    n_sets = len(settings.sets)
    size = settings.items
    # A sample has the spoke second. This is each of its sets' place in the settings' list.
    place = np.array([0, n_sets - 1, *range(1, n_sets - 1)])
    names = tuple(settings.sets[at] for at in place)
    set_of = np.repeat(range(n_sets), size)
    nest_in_set = np.tile(np.arange(size) // settings.nest_size, n_sets)
    nest = nest_in_set + size * set_of
    group_names = np.array(list(settings.groups) if settings.groups else [""], object)
    groups = group_names[nest_in_set % len(group_names)]

    of_items = rng.normal(0, settings.sd, len(nest))
    of_nests = rng.normal(0, settings.nest_sd, len(nest))
    own = of_items + of_nests[nest]
    if not settings.groups:  # A set is then compared as judged, so its level must be exact.
        set_means = sum_by(set_of, own, n_sets) / size
        own -= set_means[set_of]
    theta = own + settings.offset * place[set_of] / (n_sets - 1)
    theta += [settings.groups.get(group, 0.0) for group in groups]
    for selector, effect in settings.effects.items():
        set_name, group = _selected(selector)
        affected = set_of == names.index(set_name)
        if group is not None:
            affected &= groups == group
        theta[affected] += effect

    ends = _pairs(settings, place.argsort(), rng)
    judging = _judging(ends, set_of, settings, rng)
    a, b = ends[:, : settings.rows]
    panel = _panel(judging, set_of[a] != set_of[b], settings)
    if is_observable:
        stretch = panel.stretch(theta[a] - theta[b])
        if stretch is None:
            return None
        theta = stretch * theta

    rows = _judged(ends, theta, judging, settings, rng)
    held_out = rows[settings.rows :]
    return Sample(
        n_hub=size,
        n_spoke=size,
        n_others=(size,) * (n_sets - 2),
        names=names,
        rows=rows[: settings.rows],
        held_out=held_out[held_out.y != 0.5],
        theta=theta,
        unit=panel.unit(theta[a] - theta[b]),
        groups=groups if settings.groups else None,
        nests=nest if settings.nest_size > 1 else None,
    )


def _pairs(settings: ManySetsSettings, numbers: Ints, rng: np.random.Generator) -> Ints:
    """`numbers` are the sample's for the sets as listed. The held-out rows come last."""
    n_sets = len(numbers)
    size = settings.items
    across = np.arange(settings.rows) < round(settings.across * settings.rows)
    if settings.meet == "chain":
        first = rng.integers(np.where(across, n_sets - 1, n_sets))  # The last set has no next.
        steps = np.ones(settings.rows, int)
    else:
        first = rng.integers(np.full(settings.rows, n_sets))
        steps = rng.integers(1, n_sets, settings.rows)
    second = np.where(across, (first + steps) % n_sets, first)
    hub_and_spoke = np.tile([[0], [1]], settings.held_out)
    sets = np.c_[numbers[np.array([first, second])], hub_and_spoke]

    one = rng.integers(size, size=sets.shape[1])
    least_step = np.where(sets[0] == sets[1], 1, 0)  # An item does not meet itself.
    other = (one + rng.integers(least_step, size)) % size
    ends = size * sets + [one, other]
    as_drawn = rng.random(len(one)) < 0.5
    return np.asarray(np.where(as_drawn, ends, ends[::-1]))


class _Judging(NamedTuple):
    """Each row's judge and cluster, what those add to its two items, and each judge's habits."""

    judge: Ints
    cluster: Ints
    taste: Floats
    showing: Floats
    sharpness: Floats
    side_bias: Floats
    is_careless: Mask


def _judging(
    ends: Ints, set_of: Ints, settings: ManySetsSettings, rng: np.random.Generator
) -> _Judging:
    n_rows = len(ends[0])
    n_judges = settings.judges
    judge = rng.integers(n_judges, size=n_rows)
    cluster = rng.integers(max(settings.clusters, 1), size=n_rows)

    taste = rng.normal(0, settings.taste_sd, (n_judges, len(settings.sets)))
    showing = np.zeros(ends.shape)
    if settings.clusters:
        showings, showing_of = np.unique(ends * settings.clusters + cluster, return_inverse=True)
        showing = rng.normal(0, settings.cluster_sd, len(showings))[showing_of.reshape(ends.shape)]

    log_sharpness = rng.normal(0, settings.judge_slope_log_sd, n_judges)
    return _Judging(
        judge=judge,
        cluster=cluster,
        taste=taste[judge, set_of[ends]],
        showing=showing,
        sharpness=np.exp(log_sharpness - log_sharpness.mean()),
        side_bias=rng.normal(settings.beta, settings.judge_beta_sd, n_judges),
        is_careless=np.arange(n_judges) < round(settings.careless * n_judges),
    )


def _panel(judging: _Judging, across: Mask, settings: ManySetsSettings) -> Panel:
    lean = judging.side_bias
    if settings.ordered:
        lean = lean - lean.mean()
    by_prompts = 2 * settings.cluster_sd**2 if settings.clusters else 0.0
    by_tastes = 2 * settings.taste_sd**2
    return Panel(
        sharpness=judging.sharpness[~judging.is_careless],
        lean=lean[~judging.is_careless],
        tie_threshold=settings.tie_threshold,
        across=across,
        epsilon=(settings.epsilon, settings.epsilon),
        noise_sd=(np.sqrt(by_prompts), np.sqrt(by_prompts + by_tastes)),
    )


def _judged(
    ends: Ints,
    theta: Floats,
    judging: _Judging,
    settings: ManySetsSettings,
    rng: np.random.Generator,
) -> Rows:
    judge = judging.judge
    n_rows = len(judge)
    seen = theta[ends] + judging.taste + judging.showing
    eta = judging.sharpness[judge] * (seen[0] - seen[1]) + judging.side_bias[judge]
    felt = eta + rng.logistic(size=n_rows)
    considered = np.where(np.abs(felt) < settings.tie_threshold, 0.5, felt > 0)

    # A guess is a tie as often as any other judgement, and otherwise the toss of a coin.
    guessed_a_tie = rng.random(n_rows) < np.mean(considered == 0.5)
    coin = rng.random(n_rows) < 0.5
    guess = np.where(guessed_a_tie, 0.5, coin)
    lapsed = rng.random(n_rows) < settings.epsilon
    return Rows(
        a=ends[0],
        b=ends[1],
        y=np.where(lapsed | judging.is_careless[judge], guess, considered),
        ordered=np.full(n_rows, settings.ordered),
        judge=judge,
        cluster=judging.cluster if settings.clusters else None,
    )
