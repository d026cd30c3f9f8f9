"""The sections of a contract that all plugins share. A plugin's own section stays untyped here."""

import re
from typing import Any, Literal, TypeAlias

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.kernel.typed import Estimable
from cjlink.model import BetaPrior, LogNormalPrior, NormalPrior

SCHEMA = 1
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_+-]*")
Section: TypeAlias = dict[str, Any]
"""`plugin: id@version`, beside that plugin's settings."""


@frozen
class Decision:
    role: str
    sections: list[str]
    amended_by: list[str] = field(factory=list)


@frozen
class ShapePrior:
    sd: Estimable
    sd_prior: LogNormalPrior

    def __attrs_post_init__(self) -> None:
        if self.sd != "estimate" and not 1e-3 <= self.sd <= 1e3:
            raise ValueError("'sd' must lie between 0.001 and 1000, or be 'estimate'")


@frozen
class Priors:
    offset: NormalPrior
    shape: ShapePrior
    beta: NormalPrior
    epsilon: BetaPrior


@frozen
class JudgeRules:
    variant: Literal["btl", "btl_b", "btl_e", "btl_e_b"]
    beta: Estimable
    epsilon: Estimable

    def __attrs_post_init__(self) -> None:
        if self.epsilon != "estimate" and not 0 <= self.epsilon <= 1:
            raise ValueError("'epsilon' must lie between 0 and 1")
        if self.beta != "estimate" and abs(self.beta) > 100:
            raise ValueError("'beta' must lie between -100 and 100")
        for name in ("beta", "epsilon"):
            if not self.has(name) and getattr(self, name) not in (0, "estimate"):
                raise ValueError(f"'{name}' must be 0, since the variant {self.variant} has none")

    def has(self, component: str) -> bool:
        return component[0] in self.variant.split("_")[1:]


@frozen
class EvidenceRules:
    ties: Literal["drop", "half"]
    skipped: Literal["drop", "refuse"]
    graded: Literal["drop", "refuse"]
    between_spokes: Literal["drop", "refuse"]
    draws_per_item: int = field(validator=ge(1))


@frozen
class Equating:
    fit: Section
    method: Section


@frozen
class SamplerGate:
    max_divergences: int = field(validator=ge(0))
    max_rhat: float = field(validator=ge(1))
    min_ess_bulk: float = field(validator=ge(0))
    min_ess_tail: float = field(validator=ge(0))
    min_ebfmi: float = field(validator=ge(0))
    max_treedepth_fraction: float = field(validator=[ge(0), le(1)])
    max_mcse_over_sd: float = field(validator=gt(0))


@frozen
class StoppingGate:
    max_offset_sd: float = field(validator=gt(0))
    max_offset_change: float = field(validator=ge(0))
    min_reliability: float = field(validator=[ge(0), le(1)])


@frozen
class WarningGate:
    max_mode_to_mean: float = field(validator=gt(0))
    max_shape_sd_z: float = field(validator=gt(0))


@frozen
class Gates:
    mcmc_audit: SamplerGate
    phase_a: SamplerGate
    stopping: StoppingGate
    warnings: WarningGate


@frozen(kw_only=True)
class Terms:
    schema: int
    id: str
    version: int = field(validator=ge(1))
    extends: str = ""
    reason: str = ""
    decisions: dict[str, Decision]
    priors: Priors
    judge: JudgeRules
    evidence: EvidenceRules
    phase_a: Section
    estimators: dict[str, Section]
    equating: Equating
    rubric: Section
    gates: Gates

    def __attrs_post_init__(self) -> None:
        if self.schema != SCHEMA:
            raise ValueError(f"'schema' must be {SCHEMA}; a later one needs a newer cjlink")
        for name in (self.id, *self.estimators):
            if not NAME.fullmatch(name):
                raise ValueError(f"the name {name!r} may hold only letters, digits, _, + and -")

    def plugin_sections(self) -> dict[str, tuple[str, Section]]:
        """Each section that names a plugin, by its key, with the kind of plugin that belongs."""
        return {
            "phase_a": ("ranker", self.phase_a),
            **{f"estimators.{k}": ("estimator", v) for k, v in self.estimators.items()},
            "equating.fit": ("calibrator", self.equating.fit),
            "equating.method": ("equater", self.equating.method),
            "rubric": ("rubric", self.rubric),
        }
