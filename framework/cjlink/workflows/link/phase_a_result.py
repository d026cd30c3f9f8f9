"""Phase A as a link uses and stores it: the shared judge, and each set's own scores."""

from typing import Any

from attrs import field, frozen

from cjlink.kernel.digests import digest, named_fields
from cjlink.kernel.gates import failures
from cjlink.model import Caveat, Floats, Judge, Moments
from cjlink.model.reliability import reliability
from cjlink.model.stamp import Stamp
from cjlink.workflows.link.keys import JudgeSource, LinkKeys
from cjlink.workflows.link.repeats import AS_COPIES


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
    """The ranker's own and, under `AS_COPIES`, what is to be said of repeats that it was given."""

    @property
    def fell_short(self) -> bool:
        return bool(self.audit and not self.audit["passed"])

    @property
    def cautions(self) -> list[Caveat]:
        found = [Caveat(AS_COPIES, message) for message in self.diagnostics.get(AS_COPIES, ())]
        if self.audit and self.fell_short:
            message = f"Phase A's sampler fell short: {failures(self.audit)}."
            found.append(Caveat("phase_a_diagnostics", message))
        return found


@frozen(eq=False, repr=False)
class PhaseA:
    """`sets` is empty when nothing had to be fitted. Sets that arrive later add a run."""

    judge: JudgeRecord
    sets: dict[str, SetScores] = field(factory=dict)
    runs: tuple[RankerRun, ...] = ()

    def __repr__(self) -> str:
        judge = f"β = {self.judge.beta:.3f}, ε = {self.judge.epsilon:.3f}"
        return f"<PhaseA: {judge}, {len(self.sets)} sets fitted>"


def phase_a_keys(phase_a: PhaseA, terms: LinkKeys) -> list[str]:
    """The keys of the contract that this Phase A read."""
    keys = ["judge", "evidence.ties", "priors.shape.sd", "safeguards.weigh_repeats"]
    keys += [
        f"priors.{name}"
        for name, how in phase_a.judge.sources.items()
        if how in ("estimated", "prior")
    ]
    conditional = {
        "priors.shape.sd_prior": terms.priors.shape.sd == "estimate",
        "phase_a": phase_a.runs,
        "gates.phase_a": any(run.audit for run in phase_a.runs),
        "evidence.draws_per_item": any(x.draws is not None for x in phase_a.sets.values()),
    }
    if terms.safeguards:
        own = "min_repeated_share", "judge_from_joined_sets", "split_judged_apart"
        keys += [*(f"safeguards.{name}" for name in own), "scale.design"]
        keys += [
            "scale.priors",
            "scale.terms",
            "scale.method",
            "scale.methods",
        ] * terms.safeguards.weigh_repeats
    return keys + [key for key, read in conditional.items() if read]
