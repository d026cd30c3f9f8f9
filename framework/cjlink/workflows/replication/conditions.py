"""An arm's grid: its levels typed, and their combinations as conditions."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.kernel.sections import Section, spelt_out
from cjlink.kernel.trees import is_under, leaves
from cjlink.kernel.typed import typed, untyped
from cjlink.kernel.yaml_text import line_of
from cjlink.model.limits import refuse_past
from cjlink.workflows.protocol.resolved import without
from cjlink.workflows.protocol.schema import (
    MOST_CONDITIONS,
    MOST_FITS,
    Arm,
    Protocol,
    Split,
    is_contract_key,
)
from cjlink.workflows.replication.keys import STUDY_RULES
from cjlink.workflows.replication.real_data import ROW_RULES


@frozen(kw_only=True)
class Condition:
    arm: str
    levels: dict[str, Any]
    """Its level of each factor of the arm's grid."""
    settings: Section
    """The arm's simulator or split, with those levels."""
    replications: int

    @property
    def label(self) -> str:
        return levels_text(self.levels)

    @property
    def name(self) -> str:
        return f"{self.arm}: {self.label}" if self.levels else self.arm

    @property
    def data(self) -> Section:
        """The settings of its simulator or split."""
        return {key: value for key, value in self.settings.items() if not is_contract_key(key)}

    @property
    def overrides(self) -> dict[str, Any]:
        """What it changes in the contract."""
        return {key: value for key, value in self.levels.items() if is_contract_key(key)}


def conditions_of(protocol: Protocol, replications: int | None = None) -> tuple[Condition, ...]:
    """`replications` stands in for each arm's own number."""
    refuse_large(protocol, protocol.name, replications)
    return tuple(
        Condition(
            arm=name,
            levels=levels,
            settings=arm.settings | levels,
            replications=replications or arm.replications,
        )
        for name, arm in protocol.replicated.items()
        for levels in _combinations(arm)
    )


def _combinations(arm: Arm) -> list[dict[str, Any]]:
    return [dict(zip(arm.grid, levels, strict=True)) for levels in product(*arm.grid.values())]


def refuse_large(protocol: Protocol, source: object, replications: int | None = None) -> None:
    """By arithmetic alone, before any grid is expanded."""
    conditions = 0
    fits = 0
    for name, arm in protocol.replicated.items():
        fits_of_a_sample = 1 if protocol.is_plan else len(protocol.estimators_in(name))
        conditions += arm.size
        fits += arm.size * (replications or arm.replications) * fits_of_a_sample
    mend = "Use fewer levels or replications, or split the study."
    refuse_past(MOST_CONDITIONS, conditions, "conditions", mend, source)
    refuse_past(MOST_FITS, fits, "fits", mend, source)


def typed_arm(arm: Arm, contract: Contract, path: str, source: object) -> Arm:
    """The arm with its levels typed and its defaults written in. Every combination is tried."""
    _refuse_unfit_factors(arm, path, source)
    sections = [_typed_settings(arm, x, contract, path, source) for x in _combinations(arm)]
    places = list(product(*(range(len(levels)) for levels in arm.grid.values())))

    grid = {}
    for axis, factor in enumerate(arm.grid):
        by_place = {at[axis]: found[factor] for at, found in zip(places, sections, strict=True)}
        levels = list(by_place.values())
        if len(set(map(repr, levels))) < len(levels):
            raise InputError(f"{path}.grid.{factor} repeats a level.", "Keep one.", source)
        grid[factor] = levels
    fixed: Any = without(sections[-1], *grid)
    return evolve(arm, grid=grid, **{arm.source: fixed})


def _refuse_unfit_factors(arm: Arm, path: str, source: object) -> None:
    for factor in arm.grid:
        if factor in arm.settings:
            cause = f"{path}.grid.{factor} is also set in {path}.{arm.source}."
            raise InputError(cause, "Keep one.", source)
        if arm.files and is_under(factor, ROW_RULES):
            cause = f"{path}.grid varies {factor}, but an arm's files are read once."
            raise InputError(cause, "Run the study under each contract.", source)
        if is_under(factor, [STUDY_RULES]):
            cause = f"{path}.grid varies {factor}, which holds for all conditions at once."
            raise InputError(cause, "Run the study, and reanalyse it.", source)
        if factor == "plugin":
            raise InputError(f"{path}.grid varies the plugin.", "Give each its own arm.", source)


def _typed_settings(
    arm: Arm, levels: dict[str, Any], contract: Contract, path: str, source: object
) -> Section:
    overrides = {key: level for key, level in levels.items() if is_contract_key(key)}
    section = arm.settings | without(levels, *overrides)
    overrides = _typed_overrides(overrides, contract, path, source)
    try:
        if arm.simulator:
            section = spelt_out(section, "simulator", f"{path}.simulator", source)
        else:
            section = untyped(typed(section, Split, f"{path}.split", source))
    except InputError as error:
        # A level is typed as a setting, but stands in the grid.
        key = error.cause.removeprefix(f"{path}.{arm.source}.").split()[0].rstrip(":")
        row = error.row or line_of(f"{path}.grid.{key}", source)
        raise InputError(error.cause, error.mend, source, row) from None
    return section | overrides


def _typed_overrides(
    overrides: dict[str, Any], contract: Contract, path: str, source: object
) -> dict[str, Any]:
    """Levels of the contract's keys, as the contract types them."""
    if not overrides:
        return {}
    try:
        values = leaves(contract.amended(overrides).values)
    except InputError as error:
        cause = f"{path}.grid varies the contract: {error.cause}"
        raise InputError(cause, error.mend, source) from None
    if sections := [key for key in overrides if key not in values]:
        cause = f"{path}.grid.{sections[0]} is a section."
        raise InputError(cause, "Vary one of its keys.", source)
    return {key: values[key] for key in overrides}


def level_text(level: object) -> str:
    if isinstance(level, list):
        return f"[{', '.join(map(level_text, level))}]"
    if isinstance(level, dict):
        return "{" + ", ".join(f"{key}: {level_text(x)}" for key, x in level.items()) + "}"
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def levels_text(levels: dict[str, Any]) -> str:
    return ", ".join(f"{factor}={level_text(level)}" for factor, level in levels.items())


def with_levels(table: pd.DataFrame, conditions: Sequence[Condition]) -> pd.DataFrame:
    """Put each row's arm, and its level of every factor in the study, beside its `condition`."""
    factors = dict.fromkeys(factor for each in conditions for factor in each.levels)
    about: dict[str, list[Any]] = {"arm": [each.arm for each in conditions]}
    for factor in factors:
        name = f"{factor}_level" if factor in (*table.columns, "arm") else factor
        about[name] = [each.settings.get(factor) for each in conditions]
    front = pd.DataFrame(about, dtype=object).iloc[table["condition"].tolist()]
    # Text then has one type, whether the table is new or was read from a folder.
    rest = table.infer_objects()
    return pd.concat([front.reset_index(drop=True), rest.reset_index(drop=True)], axis=1)
