"""Draw a design, judge its pairs, and work out its true unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from tests.designs import panels
from tests.designs.pairings import PAIRINGS, Field, adaptive_rounds, log_uniform
from tests.units import observable_unit

OUTCOMES = (
    "wins",
    "ties",
    "grades",
    "probabilities",
    "independent repeats",
    "copies",
    "both orders",
    "prompts",
)
KINDS = {"pairing": tuple(PAIRINGS), "panel": panels.PANELS, "outcome": OUTCOMES}
_DRAWS = 100_000  # Of judgements, for the true unit.


@dataclass(frozen=True)
class Style:
    """How an outcome is given."""

    kind: str
    thresholds: tuple = ()
    """Those above zero. One makes ties, and more make grades of preference."""
    scatter: float = 0.0
    """The SD of the logit of a probability that a judge states."""
    times: int = 1
    prompts: int = 0
    prompt_sd: float = 0.0


def _style(kind, rng):
    return Style(
        kind,
        **{
            "ties": {"thresholds": (rng.uniform(0.2, 1),)},
            "grades": {"thresholds": tuple(rng.uniform(0.3, 1.2, rng.integers(2, 4)).cumsum())},
            "probabilities": {"scatter": rng.uniform(0.7, 2.5)},
            "independent repeats": {"times": rng.integers(2, 8)},
            "copies": {"times": rng.integers(2, 6)},
            "both orders": {"times": 2},
            "prompts": {
                "prompts": round(log_uniform(rng, 3, 20_000)),
                "prompt_sd": rng.uniform(0.3, 1.2),
            },
        }.get(kind, {}),
    )


def _lasting_normal(stream, one, other):
    """The same standard Normal value whenever these two numbers come together, with no table."""
    bits = (one.astype(np.uint64) << np.uint64(32)) + other.astype(np.uint64) + np.uint64(stream)
    for shift, factor in (
        (30, 0xBF58476D1CE4E5B9),
        (27, 0x94D049BB133111EB),
        (31, 0x9E3779B97F4A7C15),
    ):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ndtri(((bits >> np.uint64(11)).astype(float) + 0.5) / 2**53)


class Judging:
    """The judges at work. It keeps every row that they give."""

    def __init__(self, rng, field, panel, style):
        self.rng, self.field, self.panel, self.style, self.rows = rng, field, panel, style, []
        self._streams = rng.integers(2**62, size=3)
        self.divides = rng.standard_normal(len(field.theta))

    def __call__(self, pairs):
        """Judge these pairs, and give A's share of each."""
        rng, field, panel, style = self.rng, self.field, self.panel, self.style
        size = pairs.shape[1]
        school = np.zeros(size, int) if field.school_of is None else field.school_of[pairs[0]]
        turned = (rng.random(size) < 0.5) & (not field.sides_are_fixed)
        rows = pd.DataFrame(np.where(turned, pairs[::-1], pairs).T, columns=["a", "b"])
        rows["judge"] = panel.dealt(rng, school)
        rows["file"] = rng.integers(len(panel.behaviour), size=size)
        rows["prompt"] = rng.integers(max(style.prompts, 1), size=size)
        luck = self.luck(size)
        first = rows.assign(y=self.outcomes(rows, self._seen(rows), panel.side_bias, luck))
        self.rows.append(first)
        for _ in range(style.times - 1):
            if style.kind == "copies":
                self.rows.append(first)
                continue
            again = self.luck(size)
            if style.kind == "both orders":  # Most of the time, the same thing sways the judge.
                rows = rows.assign(a=rows["b"], b=rows["a"])
                again = np.where(rng.random(size) < 0.7, -luck, again)
            y = self.outcomes(rows, self._seen(rows), panel.side_bias, again)
            self.rows.append(rows.assign(y=y))
        return np.where(turned, 1 - self.share(first["y"]), self.share(first["y"]))

    def luck(self, size):
        if self.style.scatter:
            return self.style.scatter * self.rng.standard_normal(size)
        return self.rng.logistic(size=size)

    def _seen(self, rows):
        """How far A leads, to this judge and on this prompt."""
        set_of = self.field.set_of
        judge, prompt = rows["judge"].to_numpy(), rows["prompt"].to_numpy()
        tastes, views, showings = self._streams

        def quality(item):
            seen = self.field.theta[item] + self.panel.view_sd * _lasting_normal(views, judge, item)
            if self.panel.camp is not None:
                seen += self.panel.camp[judge] * self.divides[item]
            if set_of is not None:
                seen += self.panel.taste_sd * _lasting_normal(tastes, judge, set_of[item])
            return seen + self.style.prompt_sd * _lasting_normal(showings, prompt, item)

        return quality(rows["a"].to_numpy()) - quality(rows["b"].to_numpy())

    def outcomes(self, rows, lead, side_bias, luck):
        """A probability, or else a response from 0, for B, up to the number of thresholds."""
        rng, panel, style = self.rng, self.panel, self.style
        judge = rows["judge"].to_numpy()
        behaviour = panel.behaviour[rows["file"].to_numpy(), judge]
        ignores = (behaviour == panels.GUESSES) | (rng.random(len(rows)) < panel.lapse)
        lead = np.where(behaviour == panels.CHOOSES_WORSE, -lead, lead)
        eta = np.where(ignores, 0, panel.sharpness[judge] * lead + panel.lean[judge] + side_bias)
        eta = np.where(behaviour == panels.CLICKS_FIRST, 30, eta + luck)
        if style.scatter:
            return expit(eta).round(6)
        return np.searchsorted(self.cuts, eta)

    @property
    def cuts(self):
        above = self.style.thresholds
        return np.unique(np.r_[above, np.negative(above)]) if above else np.zeros(1)

    def share(self, y):
        """A's, with a tie as half."""
        return y if self.style.scatter else (1 + np.sign(y - len(self.cuts) / 2)) / 2


@dataclass(frozen=True)
class Design:
    kinds: dict
    judging: Judging
    rows: pd.DataFrame
    """Numbers stand for the items and judges, and `y` is the outcome."""
    ordered: bool

    @property
    def field(self) -> Field:
        return self.judging.field

    @property
    def items(self):
        """`item`, `theta` in the inner unit, and `set` and `mark` if the design has them."""
        field, size = self.field, len(self.field.theta)
        # Shuffled, so that an ID says nothing of a score, a school or a side.
        names = np.random.default_rng(size).permutation(size)
        table = pd.DataFrame({"item": [f"i{at:05}" for at in names], "theta": field.theta})
        if field.set_of is not None:
            table["set"] = [f"S{at:03}" for at in field.set_of]
        if field.marks is not None:
            table["mark"] = field.marks
        return table

    def tables(self):
        """The judgements as they would be saved, one table for each file."""
        rows, judging, ids = self.rows, self.judging, self.items["item"].to_numpy(object)
        table = pd.DataFrame({"a": ids[rows["a"]], "b": ids[rows["b"]]})
        if len(judging.cuts) > 2:
            table["response"] = rows["y"]
        else:
            table["p_a" if judging.style.scatter else "y_a"] = rows["y"] / len(judging.cuts)
        if judging.panel.named:
            table["judge"] = judge_names(rows["judge"])
        if judging.style.prompts:
            table["prompt"] = rows["prompt"]
        table["observation_id"] = np.arange(len(table))
        return [own for _, own in table.groupby(rows["file"])]

    def options(self):
        """The keywords with which a user would fit it."""
        graded = len(self.judging.cuts) > 2
        return {
            "items": self.items.drop(columns="theta"),
            # A baseline that never wins looks like a sorted file, which is refused unless so told.
            "ordered": self.ordered and (self.rows["y"].nunique() == 1 or None),
            "top_response": len(self.judging.cuts) if graded else None,
            "covariate": None if self.field.marks is None else "mark",
        }

    def unit(self, rows, draws=_DRAWS):
        """The c for which logistic(c·lead) best matches the chance of winning, on these rows.

        Each draw takes the items of one row, the judge of another, and new views, tastes and
        prompts. Every judge is as likely to be drawn, and neither side is favoured by all.
        """
        judging, field, rng = self.judging, self.field, np.random.default_rng(len(rows))
        a, b = rows[["a", "b"]].to_numpy()[rng.integers(len(rows), size=draws)].T
        chance = 1 / rows.groupby("judge")["judge"].transform("size").to_numpy()
        by = rows.iloc[rng.choice(len(rows), draws, p=chance / chance.sum())]
        variance = 2 * judging.panel.view_sd**2 + 2 * judging.style.prompt_sd**2
        if field.set_of is not None:
            across = field.set_of[a] != field.set_of[b]
            variance = variance + np.where(across, 2 * judging.panel.taste_sd**2, 0)
        lead = field.theta[a] - field.theta[b]
        noise, luck = np.sqrt(variance) * rng.standard_normal(draws), judging.luck(draws)
        if judging.panel.camp is not None:
            noise += judging.panel.camp[by["judge"]] * (judging.divides[a] - judging.divides[b])
        # Each draw is made in both orders with the same luck, which halves the noise.
        ahead, behind = (judging.outcomes(by, x + noise, 0, luck) for x in (lead, -lead))
        won = (1 + judging.share(ahead) - judging.share(behind)) / 2
        return observable_unit(lead, won)


def judge_names(numbers):
    return [f"j{at:05}" for at in numbers]


def draw(seed, *, items=(2, 3000), seen=(2, 200), **kinds):
    """One design. `items`, and `seen` for the rows that an item is in, are ranges.

    Any of `pairing`, `panel` and `outcome` that is not given is drawn.
    """
    rng = np.random.default_rng(seed)
    kinds = {name: str(rng.choice(choices)) for name, choices in KINDS.items()} | kinds
    if kinds["panel"] == "never errs" and kinds["outcome"] not in ("copies", "both orders"):
        kinds["outcome"] = "wins"
    n_items, seen = round(log_uniform(rng, *items)), log_uniform(rng, *seen)
    style = _style(kinds["outcome"], rng)
    seen = max(seen / style.times, 2)
    field = PAIRINGS[kinds["pairing"]](rng, n_items, seen)
    needs_sides = field.sides_are_fixed or kinds["outcome"] == "both orders"
    leans = kinds["panel"] in (
        "some click one side",
        "bad in one file",
        "strong side bias",
    )
    ordered = bool(rng.random() < 0.5 or needs_sides or leans)
    n_rows = round(n_items * seen / 2) if field.pairs is None else field.pairs.shape[1]
    judging = Judging(rng, field, panels.panel_of(kinds["panel"], rng, n_rows, ordered), style)
    if field.pairs is None:
        adaptive_rounds(rng, n_items, seen, judging)
    else:
        judging(field.pairs)
    return Design(kinds, judging, pd.concat(judging.rows, ignore_index=True), ordered)
