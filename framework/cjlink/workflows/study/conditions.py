"""A protocol's grids, expanded."""

from itertools import product
from typing import Any

from attrs import frozen

from cjlink.kernel.sections import Section
from cjlink.model.limits import refuse_past
from cjlink.workflows.study.protocol import (
    MOST_CONDITIONS,
    MOST_FITS,
    Protocol,
    Scope,
    is_contract_key,
)


@frozen(kw_only=True)
class Condition:
    arm: str
    levels: dict[str, Any]
    """Its level of each factor of the arm's grid."""
    settings: Section
    """The arm's simulator or split, with those levels."""
    replications: int
    estimators: tuple[str, ...]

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

    def is_in(self, scope: Scope) -> bool:
        return self.arm in scope.arms and all(
            bounds.least <= self.settings[key] <= bounds.most for key, bounds in scope.where.items()
        )


def level_text(level: object) -> str:
    if isinstance(level, list):
        return f"[{', '.join(map(level_text, level))}]"
    if isinstance(level, dict):
        return "{" + ", ".join(f"{key}: {level_text(x)}" for key, x in level.items()) + "}"
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def levels_text(levels: dict[str, Any]) -> str:
    return ", ".join(f"{factor}={level_text(level)}" for factor, level in levels.items())


def refuse_large(protocol: Protocol, source: object, replications: int | None = None) -> None:
    """By arithmetic alone, before any grid is expanded."""
    mend = "Use fewer levels or replications, or split the study."
    arms = protocol.arms
    refuse_past(MOST_CONDITIONS, sum(arm.size for arm in arms.values()), "conditions", mend, source)
    fits = sum(
        arm.size * (replications or arm.replications) * len(protocol.estimators_in(name))
        for name, arm in arms.items()
    )
    refuse_past(MOST_FITS, fits, "fits", mend, source)


def conditions_of(protocol: Protocol, replications: int | None = None) -> tuple[Condition, ...]:
    """`replications` stands in for each arm's own number."""
    refuse_large(protocol, protocol.name, replications)
    return tuple(
        Condition(
            arm=name,
            levels=(levels := dict(zip(arm.grid, values, strict=True))),
            settings=arm.settings | levels,
            replications=replications or arm.replications,
            estimators=tuple(protocol.estimators_in(name)),
        )
        for name, arm in protocol.arms.items()
        for values in product(*arm.grid.values())
    )
