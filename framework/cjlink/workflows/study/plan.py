"""All that a run needs to know, and to be summarised without its plugins."""

from typing import Self

from attrs import frozen

from cjlink.kernel.digests import digest
from cjlink.kernel.dispatch import software
from cjlink.kernel.sections import configured
from cjlink.model.metric import Better, Form
from cjlink.workflows.study.conditions import Condition, conditions_of
from cjlink.workflows.study.inputs import Study


@frozen(kw_only=True)
class Measure:
    """What a metric's plugin says of itself."""

    plugin: str
    summary: str
    form: Form
    better: Better
    timed: bool


@frozen(kw_only=True, repr=False)
class Plan:
    format_version: int = 1
    """Version 1 of the format has this field. It is the manifest's version that counts."""
    study: Study
    pilot: bool
    conditions: tuple[Condition, ...]
    measures: dict[str, Measure]
    software: dict[str, str]

    @classmethod
    def of(cls, study: Study, pilot_replications: int | None = None) -> Self:
        metrics = {
            label: configured(section, "metric", f"metrics.{label}")[0]
            for label, section in study.protocol.metrics.items()
        }
        return cls(
            study=study,
            pilot=pilot_replications is not None or not study.locked,
            conditions=conditions_of(study.protocol, pilot_replications),
            measures={
                label: Measure(
                    plugin=m.key, summary=m.summary, form=m.form, better=m.better, timed=m.timed
                )
                for label, m in metrics.items()
            },
            software=dict(software()),
        )

    @property
    def status(self) -> str:
        return "pilot" if self.pilot else "frozen"

    @property
    def replications(self) -> int:
        return sum(condition.replications for condition in self.conditions)

    def entropy(self, condition: Condition) -> int:
        """The root of a condition's seeds. Neither other conditions nor their order reach it."""
        identity = [self.study.protocol.seed, self.status, condition.arm, condition.levels]
        return int(digest(identity), 16)

    def __repr__(self) -> str:
        return f"<Plan of {self.study.protocol.name} ({self.status})>"
