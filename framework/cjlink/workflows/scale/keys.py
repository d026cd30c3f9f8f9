"""The keys of a contract that the joint scale reads."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import DEFAULT_CONTRACT, Contract
from cjlink.kernel.gates import SamplerGate
from cjlink.kernel.schema import Keys, PluginSections, check_names
from cjlink.kernel.sections import Section, section_in_role
from cjlink.kernel.typed import typed
from cjlink.model import ScalePriors, ScaleTerms

AUDIT_GATE, SELECTOR = "gates.mcmc_audit", "scale.pairs.selector"
JUDGE_FLAGS = "scale.judge_flags"


@frozen
class DesignRules:
    judged_apart_from: int = field(validator=ge(2))
    """So many items of one set that met only each other form a part of their own."""
    judge_cluster_from: float = field(validator=ge(1))
    """The judge is a cluster where a judge sees an item in so many pairs or scenes, on average."""
    column_cluster_from: float = field(validator=ge(1))
    """A column such as `prompt` is a cluster where each value has so many pairs and judges, on
    average, or where an item in a typical row has so many under the same value."""
    lopsided_from: float = field(validator=gt(0.5))
    """Where one set is first in this share of the rows between two, those get a side bias of their
    own."""
    id_order_from: float = field(validator=gt(0.5))
    """Where this share of the pairs follow the order of the IDs, no side bias is fitted."""
    min_order_rows: int = field(validator=ge(1))
    """Those two rules need so many rows."""


@frozen
class EquivalentRules:
    min_correlation: float = field(validator=[ge(0), le(1)])
    """Marks give no equivalent unless, in both sets, they correlate this well with quality."""
    min_slope_z: float = field(validator=ge(2))
    """Their slope must also be this many SDs from zero."""
    bend_p: float = field(validator=[ge(0), le(1)])
    """A set's relation is called curved if Wald's test of its bends gives a smaller p. Their prior
    makes that much stricter than it sounds."""


@frozen
class PairRules:
    max_per_item: int = field(validator=ge(1))
    """How often one batch may show an item, unless twice an even share is more."""
    selector: Section
    """The plugin that chooses pairs, with its settings."""


@frozen(kw_only=True)
class ScaleSection:
    method: str
    """Which of `methods` runs, unless `--method` names another."""
    terms: ScaleTerms
    """Which terms the model may have. Each is fitted only where the rows can show it."""
    priors: ScalePriors
    design: DesignRules
    judge_flags: Section = section_in_role("judges of a scale")
    """The plugin that checks each judge, with its settings."""
    equivalents: EquivalentRules
    pairs: PairRules
    methods: dict[str, Section]
    """By label: a plugin, with its settings."""

    def __attrs_post_init__(self) -> None:
        check_names(*self.methods)
        if self.method not in self.methods:
            raise ValueError(f"'method' must be one of {', '.join(self.methods)}")


@frozen
class ScaleKeys(Keys):
    scale: ScaleSection | None = None
    """All that `cjlink scale` reads, apart from `gates.mcmc_audit`. Without it, that command is
    refused."""

    def plugin_sections(self) -> PluginSections:
        if not self.scale:
            return {}
        methods = {method_path(label): ("scaler", x) for label, x in self.scale.methods.items()}
        return methods | {
            SELECTOR: ("selector", self.scale.pairs.selector),
            JUDGE_FLAGS: ("judge_check", self.scale.judge_flags),
        }


def method_path(label: str) -> str:
    return f"scale.methods.{label}"


def scale_section(contract: Contract) -> ScaleSection:
    if (section := contract.typed(ScaleKeys).scale) is None:
        raise InputError(
            f"The contract {contract.name} has no `scale` section, so it fixes no such analysis.",
            f"Use --contract {DEFAULT_CONTRACT}, or a contract with `extends: {DEFAULT_CONTRACT}`.",
        )
    return section


def chosen_method(contract: Contract, asked: str | None) -> tuple[Contract, str]:
    """A method's label, from itself or its plugin. Any other plugin amends the contract."""
    section = scale_section(contract)
    if asked is None:
        return contract, section.method
    for label, method in section.methods.items():
        if asked.casefold() in (label.casefold(), method["plugin"]):
            return contract, label
    if "@" not in asked:
        cause = f"The contract {contract.name} has no method {asked!r}."
        raise InputError(cause, f"{nearest(asked, section.methods)} Or give a plugin's id@version.")
    label = asked.replace("@", "-")
    return contract.amended({f"{method_path(label)}.plugin": asked}), label


def audit_gate(contract: Contract) -> SamplerGate:
    """Decision D005, which holds for every sampler."""
    return typed(contract.content["gates"]["mcmc_audit"], SamplerGate, AUDIT_GATE)
