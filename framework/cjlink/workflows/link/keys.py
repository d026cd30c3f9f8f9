"""The keys of a contract that linking reads."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.kernel.gates import SamplerGate
from cjlink.kernel.schema import Keys, PluginSections, check_names
from cjlink.kernel.sections import Section, section_in_role
from cjlink.kernel.typed import Estimable
from cjlink.model import BetaPrior, LogNormalPrior, NormalPrior, StoppingGate

JudgeSource = Literal["estimated", "given", "absent", "no_order", "prior"]
SAFEGUARD = "safeguards.method"


@frozen
class ShapePrior:
    sd: Estimable
    """The SD of a set's scores, or `estimate` for each set's own. Real scores often spread wider
    than 1, and a fixed SD of 1 then shrinks the offset."""
    sd_prior: LogNormalPrior
    """The log-normal prior of an estimated SD."""

    def __attrs_post_init__(self) -> None:
        if self.sd != "estimate" and not 1e-3 <= self.sd <= 1e3:
            raise ValueError("'sd' must lie between 0.001 and 1000, or be 'estimate'")

    @property
    def fixed_sd(self) -> float | None:
        return None if self.sd == "estimate" else self.sd


@frozen
class Priors:
    offset: NormalPrior
    """The Normal prior of a link's offset, in logits."""
    shape: ShapePrior
    beta: NormalPrior
    """The Normal prior of the side bias."""
    epsilon: BetaPrior
    """The Beta prior of the lapse rate. Sparse data hardly move it."""


@frozen
class JudgeRules:
    variant: Literal["btl", "btl_b", "btl_e", "btl_e_b"]
    """`btl_e_b` has a lapse rate and a side bias, `btl_e` and `btl_b` one each, and `btl`
    neither."""
    beta: Estimable
    """A link's side bias, or `estimate`."""
    epsilon: Estimable
    """Its lapse rate, or `estimate`. State it if you know it."""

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
    """A link leaves ties out, or gives each side half a win. `cjlink scale` always uses them."""
    skipped: Literal["drop", "refuse"]
    """What a link does with rows that have no outcome."""
    graded: Literal["drop", "refuse"]
    """What it does with graded responses."""
    between_spokes: Literal["drop", "refuse"]
    """What it does with rows between two spokes."""
    draws_per_item: int = field(validator=ge(1))
    """The draws that E2 gets, for each item of the largest set."""


@frozen
class WarningGate:
    max_mode_to_mean: float = field(validator=gt(0))
    """A mode that lies more SDs than this from the posterior mean is called off centre."""
    max_shape_sd_z: float = field(validator=gt(0))
    """Past this, a score test says that the data contradict a fixed SD of the scores."""


@frozen
class Gates:
    mcmc_audit: SamplerGate
    """What a sampled link or scale must meet, in every coordinate or chain, to be valid. A missing
    diagnostic fails."""
    phase_a: SamplerGate
    """The same for a sampled Phase A, where a miss is a warning."""
    stopping: StoppingGate
    warnings: WarningGate


@frozen(kw_only=True)
class Safeguards:
    """What `standard@2` adds to the published design. They need the contract's `scale` section."""

    widen: bool
    """Widen each estimator's interval by the joint scale of its hub and spoke."""
    weigh_repeats: bool
    """Weigh repeats as the joint scale does, so that copies count about once."""
    min_repeated_share: float = field(validator=[ge(0), le(1)])
    """If a smaller share of the judgements are repeats, they count in full."""
    judge_from_joined_sets: bool
    """Learn the judge only from the sets that rows join to the hub."""
    split_judged_apart: bool
    """Make a class that was judged apart a spoke of its own, which is not linked."""
    refuse_unscored_sets: bool
    """E1 and E2 refuse a set with no rows of its own, unless its scores are brought."""
    max_unit_ratio: float = field(validator=gt(1))
    """Brought scores are refused if the rows show their unit to be wrong by more than this factor,
    or their sign to be wrong."""
    contradiction_z: float = field(validator=gt(0))
    """The standard errors by which the rows must show that."""
    level_order_z: float = field(validator=gt(0))
    """A rubric's level is refused if it scores this many standard errors below a lower one."""
    method: Section = section_in_role("safeguards")
    """The plugin that widens, weighs repeats, tests brought scores and warns of weak designs, with
    its settings."""


@frozen(kw_only=True)
class LinkKeys(Keys):
    priors: Priors
    judge: JudgeRules
    evidence: EvidenceRules
    phase_a: Section
    """The plugin that scores each set from its own rows, with its settings."""
    estimators: dict[str, Section]
    """By label: a plugin, with its settings. A label with no value removes the parent's."""
    gates: Gates
    safeguards: Safeguards | None = None
    """Guards on a link beyond the published design. They need a `scale` section."""

    def __attrs_post_init__(self) -> None:
        check_names(*self.estimators)

    def plugin_sections(self) -> PluginSections:
        sections = {"phase_a": ("ranker", self.phase_a)}
        for label, section in self.estimators.items():
            sections[estimator_path(label)] = "estimator", section
        if self.safeguards:
            sections[SAFEGUARD] = "safeguard", self.safeguards.method
        return sections


def estimator_path(label: str) -> str:
    return f"estimators.{label}"
