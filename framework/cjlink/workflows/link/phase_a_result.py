"""Phase A as a link uses and stores it: the shared judge, and each set's own scores."""

from typing import Any, Self

from attrs import evolve, field, frozen

from cjlink.kernel.digests import digest, named_fields
from cjlink.model import Caveat, Floats, Judge, Mask, Moments
from cjlink.model.reliability import reliability
from cjlink.model.stamp import Stamp
from cjlink.workflows.link.keys import SAFEGUARD, JudgeSource, LinkKeys


@frozen(kw_only=True)
class JudgeRecord:
    """The judge and where it came from. A component that was not estimated has no SD."""

    beta: float
    epsilon: float
    beta_sd: float | None
    epsilon_sd: float | None
    beta_source: JudgeSource
    epsilon_source: JudgeSource
    variant: str

    @property
    def fixed(self) -> Judge:
        return Judge(self.beta, self.epsilon)

    @property
    def sources(self) -> dict[str, str]:
        return {"beta": self.beta_source, "epsilon": self.epsilon_source}

    @property
    def estimated(self) -> list[str]:
        return [name for name, source in self.sources.items() if source == "estimated"]

    def for_rows(self, ordered: Mask) -> Self:
        """Less a given β, where no row has an order for it to act on."""
        if self.beta_source == "given" and self.beta and len(ordered) and not ordered.any():
            return evolve(self, beta=0.0, beta_source="no_order")
        return self

    @property
    def digest(self) -> str:
        covered = "beta epsilon beta_sd epsilon_sd beta_source epsilon_source variant"
        return digest(named_fields(self, covered))


@frozen(eq=False, kw_only=True)
class SetScores:
    """In the order of the set's item IDs. Draws are kept only where they are needed."""

    points: Floats
    sd: Floats
    draws: Floats | None
    shape_sd: Moments
    observations: int

    @property
    def reliability(self) -> float:
        return reliability(self.points, float((self.sd**2).mean()))


@frozen(eq=False, kw_only=True)
class RankerRun:
    sets: tuple[str, ...]
    stamp: Stamp
    audit: dict[str, Any] | None
    """The verdict of `gates.phase_a`, if the ranker sampled."""
    diagnostics: dict[str, Any]
    warnings: tuple[Caveat, ...] = ()

    @property
    def fell_short(self) -> bool:
        return bool(self.audit and not self.audit["passed"])


@frozen(eq=False, repr=False)
class PhaseA:
    """`sets` is empty when nothing had to be fitted. Sets that arrive later add a run."""

    judge: JudgeRecord
    sets: dict[str, SetScores] = field(factory=dict)
    runs: tuple[RankerRun, ...] = ()

    def __repr__(self) -> str:
        judge = f"β = {self.judge.beta:.3f}, ε = {self.judge.epsilon:.3f}"
        return f"<PhaseA: {judge}, {len(self.sets)} sets fitted>"


def phase_a_keys(phase_a: PhaseA, keys: LinkKeys) -> list[str]:
    """The keys of the contract that this Phase A read."""
    read = ["judge", "evidence.ties", "priors.shape.sd", "safeguards.weigh_repeats"]
    for name, source in phase_a.judge.sources.items():
        if source in ("estimated", "prior"):
            read.append(f"priors.{name}")
    if keys.safeguards:
        own = "min_repeated_share", "judge_from_joined_sets", "split_judged_apart"
        read += [*(f"safeguards.{name}" for name in own), SAFEGUARD, "scale.design"]
        if keys.safeguards.weigh_repeats:
            read += ["scale.priors", "scale.terms", "scale.method", "scale.methods"]
    if keys.priors.shape.fixed_sd is None:
        read.append("priors.shape.sd_prior")
    if phase_a.runs:
        read.append("phase_a")
    if any(run.audit for run in phase_a.runs):
        read.append("gates.phase_a")
    if any(scores.draws is not None for scores in phase_a.sets.values()):
        read.append("evidence.draws_per_item")
    return read
