"""The keys of a contract that linking reads."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.kernel.gates import SamplerGate
from cjlink.kernel.schema import PluginSections, Terms, check_names
from cjlink.kernel.sections import Section
from cjlink.kernel.typed import Estimable
from cjlink.model import BetaPrior, LogNormalPrior, NormalPrior

JudgeSource = Literal["estimated", "given", "absent", "no_order", "prior"]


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
class Safeguards:
    """What `standard@2` adds to the published design. They need the contract's `scale` section."""

    widen: bool
    weigh_repeats: bool
    min_repeated_share: float = field(validator=[ge(0), le(1)])
    judge_from_joined_sets: bool
    split_judged_apart: bool
    refuse_unscored_sets: bool
    max_unit_ratio: float = field(validator=gt(1))
    contradiction_z: float = field(validator=gt(0))
    level_order_z: float = field(validator=gt(0))


@frozen(kw_only=True)
class LinkTerms(Terms):
    priors: Priors
    judge: JudgeRules
    evidence: EvidenceRules
    phase_a: Section
    estimators: dict[str, Section]
    gates: Gates
    safeguards: Safeguards | None = None

    def __attrs_post_init__(self) -> None:
        check_names(*self.estimators)

    def plugin_sections(self) -> PluginSections:
        estimators = {f"estimators.{k}": ("estimator", v) for k, v in self.estimators.items()}
        return {"phase_a": ("ranker", self.phase_a), **estimators}
