"""The keys of a contract that the joint scale reads."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import DEFAULT_CONTRACT, Contract
from cjlink.kernel.gates import SamplerGate
from cjlink.kernel.schema import PluginSections, Terms, check_names
from cjlink.kernel.sections import Section
from cjlink.kernel.typed import typed
from cjlink.model import ScalePriors, ScaleTerms

AUDIT_GATE, SELECTOR = "gates.mcmc_audit", "scale.pairs.selector"


@frozen
class DesignRules:
    judged_apart_from: int = field(validator=ge(2))
    judge_cluster_from: float = field(validator=ge(1))
    column_cluster_from: float = field(validator=ge(1))
    lopsided_from: float = field(validator=gt(0.5))
    id_order_from: float = field(validator=gt(0.5))
    min_order_rows: int = field(validator=ge(1))


@frozen
class JudgeFlags:
    false_alarm: float = field(validator=[gt(0), le(1)])
    min_agreement: float = field(validator=le(1))
    max_side_bias: float = field(validator=ge(0))
    min_time_share: float = field(validator=[ge(0), le(1)])
    min_timed_rows: int = field(validator=ge(1))
    refit_up_to: int = field(validator=ge(0))


@frozen
class EquivalentRules:
    min_correlation: float = field(validator=[ge(0), le(1)])
    min_slope_z: float = field(validator=ge(2))
    bend_p: float = field(validator=[ge(0), le(1)])


@frozen
class PairRules:
    max_per_item: int = field(validator=ge(1))
    selector: Section


@frozen(kw_only=True)
class ScaleSection:
    method: str
    terms: ScaleTerms
    priors: ScalePriors
    design: DesignRules
    judge_flags: JudgeFlags
    equivalents: EquivalentRules
    pairs: PairRules
    methods: dict[str, Section]

    def __attrs_post_init__(self) -> None:
        check_names(*self.methods)
        if self.method not in self.methods:
            raise ValueError(f"'method' must be one of {', '.join(self.methods)}")


@frozen
class ScaleSections(Terms):
    scale: ScaleSection | None = None

    def plugin_sections(self) -> PluginSections:
        if not self.scale:
            return {}
        methods = {method_path(label): ("scaler", x) for label, x in self.scale.methods.items()}
        return methods | {SELECTOR: ("selector", self.scale.pairs.selector)}


def method_path(label: str) -> str:
    return f"scale.methods.{label}"


def scale_section(contract: Contract) -> ScaleSection:
    if (section := contract.terms(ScaleSections).scale) is None:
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
