"""Type a protocol's plugin sections, and refuse now whatever could not run or be decided."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import product
from typing import Any

from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.sections import Section, configured, spelt_out
from cjlink.kernel.trees import is_under, leaves
from cjlink.kernel.typed import typed, untyped
from cjlink.kernel.yaml_text import line_of
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.scale.keys import ScaleKeys
from cjlink.workflows.study.analysis.commands import planned_in, refuse_faults
from cjlink.workflows.study.conditions import conditions_of, refuse_large
from cjlink.workflows.study.contestants import SCALE, contestant_key
from cjlink.workflows.study.power.design import refuse_unsimulated
from cjlink.workflows.study.protocol import (
    Arm,
    Choice,
    Form,
    Protocol,
    Scope,
    Smallest,
    Split,
    is_contract_key,
)
from cjlink.workflows.study.real_data import ROW_RULES
from cjlink.workflows.study.wording import bounds_text


def validated(protocol: Protocol, contract: Contract, source: object) -> Protocol:
    """The protocol with its levels typed and its plugins' defaults written in."""
    _check_keys(protocol, source)
    if protocol.analysis:
        return _validated_plan(protocol, contract, source)
    refuse_large(protocol, source)
    known = [*contract.typed(LinkKeys).estimators]
    known += [SCALE] * bool(contract.typed(ScaleKeys).scale)
    _check_names(protocol.estimators, known, "estimators", source)
    for name, arm in protocol.arms.items():
        _check_names(arm.estimators, known, f"arms.{name}.estimators", source)
        for label in protocol.estimators_in(name):
            plugin_for(contract, contestant_key(contract, label))
    metrics = {
        k: spelt_out(v, "metric", f"metrics.{k}", source) for k, v in protocol.metrics.items()
    }
    arms = {
        name: _typed_arm(arm, contract, f"arms.{name}", source)
        for name, arm in protocol.arms.items()
    }
    protocol = evolve(protocol, metrics=metrics, arms=arms)
    for path, scope in protocol.decision.scopes().items():
        _check_scope(scope, protocol, path, source)
    return protocol


def _check_keys(protocol: Protocol, source: object) -> None:
    of_methods, of_data = ("estimators", "metrics", "arms"), ("hypotheses", "power")
    needed, barred = (of_data[:1], of_methods) if protocol.analysis else (of_methods, of_data)
    stray = [key for key in barred if getattr(protocol, key)]
    stray += ["decision"] * bool(protocol.analysis and protocol.decision.scopes())
    stray += ["form"] * (not protocol.analysis and protocol.form != Form())
    for key in stray:
        which = "without" if protocol.analysis else "with"
        cause = f"{key} belongs to a protocol {which} an `analysis`."
        raise InputError(cause, "Keep one of the two.", source, line_of(key, source))
    for key in (key for key in needed if not getattr(protocol, key)):
        raise InputError(f"{key} is missing.", "Add it.", source)


def _validated_plan(protocol: Protocol, contract: Contract, source: object) -> Protocol:
    planned = planned_in(protocol.analysis, source)
    refuse_faults(planned, protocol.hypotheses, contract, source)
    refuse_large(protocol.simulated, source)
    for name, arm in protocol.power.items():
        if arm.files or arm.estimators:
            cause = f"power.{name} takes a `simulator`, `replications`, a `grid` and `about` alone."
            raise InputError(cause, "Remove the rest.", source, line_of(f"power.{name}", source))
    power = {k: _typed_arm(x, contract, f"power.{k}", source) for k, x in protocol.power.items()}
    protocol = evolve(protocol, analysis=untyped(planned), power=power)
    refuse_unsimulated(protocol, source)
    return protocol


def _check_names(names: Iterable[str], known: Collection[str], path: str, source: object) -> None:
    for name, count in Counter(list(names)).items():
        if name not in known:
            cause = f"{path} names {name!r}, which is not known here."
            raise InputError(cause, nearest(name, known), source)
        if count > 1:
            raise InputError(f"{path} names {name!r} twice.", "Keep one.", source)


def _typed_arm(arm: Arm, contract: Contract, path: str, source: object) -> Arm:
    def at(levels: tuple[Any, ...]) -> Section:
        chosen = dict(zip(arm.grid, levels, strict=True))
        keys = {key: chosen.pop(key) for key in arm.grid if is_contract_key(key)}
        section, keys = arm.settings | chosen, _typed_keys(keys, contract, path, source)
        try:
            if arm.simulator:
                return spelt_out(section, "simulator", f"{path}.simulator", source) | keys
            return dict(untyped(typed(section, Split, f"{path}.split", source))) | keys
        except InputError as error:
            # A level is typed as a setting, but stands in the grid.
            key = error.cause.removeprefix(f"{path}.{arm.source}.").split()[0].rstrip(":")
            row = error.row or line_of(f"{path}.grid.{key}", source)
            raise InputError(error.cause, error.mend, source, row) from None

    if twice := [factor for factor in arm.grid if factor in arm.settings]:
        cause = f"{path}.grid.{twice[0]} is also set in {path}.{arm.source}."
        raise InputError(cause, "Keep one.", source)
    if arm.files and (rules := [key for key in arm.grid if is_under(key, ROW_RULES)]):
        cause = f"{path}.grid varies {rules[0]}, but an arm's files are read once."
        raise InputError(cause, "Run the study under each contract.", source)
    if "plugin" in arm.grid:
        raise InputError(f"{path}.grid varies the plugin.", "Give each its own arm.", source)
    sections = {
        positions: at(tuple(v[i] for v, i in zip(arm.grid.values(), positions, strict=True)))
        for positions in product(*(range(len(levels)) for levels in arm.grid.values()))
    }
    grid = {}
    for axis, factor in enumerate(arm.grid):
        levels = list({where[axis]: found[factor] for where, found in sections.items()}.values())
        if len(set(map(repr, levels))) < len(levels):
            raise InputError(f"{path}.grid.{factor} repeats a level.", "Keep one.", source)
        grid[factor] = levels
    fixed: Any = {key: value for key, value in sections.popitem()[1].items() if key not in grid}
    return evolve(arm, grid=grid, **{arm.source: fixed})


def _typed_keys(
    keys: dict[str, Any], contract: Contract, path: str, source: object
) -> dict[str, Any]:
    """Levels of the contract's keys, as the contract types them."""
    try:
        values = leaves(contract.amended(keys).values) if keys else {}
    except InputError as error:
        raise InputError(
            f"{path}.grid varies the contract: {error.cause}", error.mend, source
        ) from None
    if sections := [key for key in keys if key not in values]:
        raise InputError(
            f"{path}.grid.{sections[0]} is a section.", "Vary one of its keys.", source
        )
    return {key: values[key] for key in keys}


def _check_scope(scope: Scope, protocol: Protocol, path: str, source: object) -> None:
    _check_names(scope.arms, protocol.arms, f"{path}.arms", source)
    conditions = conditions_of(protocol)
    for name in scope.arms:
        if lacking := set(protocol.estimators) - set(protocol.estimators_in(name)):
            cause = f"{path}.arms names {name!r}, which does not run {min(lacking)}."
            raise InputError(cause, "A rule's arms must run all the study's estimators.", source)
        settings = next(each.settings for each in conditions if each.arm == name)
        numeric = [key for key, value in settings.items() if isinstance(value, int | float)]
        _check_names(scope.where, numeric, f"{path}.where", source)
        if isinstance(scope, Smallest):
            factors = [key for key in numeric if key in protocol.arms[name].grid]
            _check_names([scope.factor], factors, f"{path}.factor", source)
    if not any(condition.is_in(scope) for condition in conditions):
        raise InputError(f"{path}.where leaves no condition.", "Widen its bounds.", source)
    _check_names({r.metric for r in scope.require}, protocol.metrics, f"{path}.require", source)
    for wanted in scope.require:
        share = configured(protocol.metrics[wanted.metric], "metric", path)[0].form == "share"
        if share and not all(0 <= (end or 0) <= 1 for end in (wanted.at_least, wanted.at_most)):
            cause = (
                f"{path}.require wants {wanted.metric} {bounds_text(wanted)}, but it is a share."
            )
            raise InputError(cause, "Write it from 0 to 1, as in 0.9 for 90%.", source)
        if isinstance(scope, Smallest) and wanted.over == "mean":
            cause = f"{path}.require has `over: mean`, but each level is judged on its own."
            raise InputError(cause, "Remove it.", source)
    if isinstance(scope, Choice):
        preferred = [preference.metric for preference in scope.prefer]
        _check_names(preferred, protocol.metrics, f"{path}.prefer", source)
        for label in preferred:
            if configured(protocol.metrics[label], "metric", label)[0].better == "neither":
                cause = f"{path}.prefer names {label!r}, of which neither more nor less is better."
                raise InputError(cause, "Put bounds on it under `require`.", source)
