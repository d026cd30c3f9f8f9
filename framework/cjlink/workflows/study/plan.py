"""All that a run needs to know, and to be summarised without its plugins."""

from typing import Any, Self

from attrs import frozen

from cjlink.kernel.digests import digest
from cjlink.kernel.dispatch import software
from cjlink.kernel.sections import Section, configured
from cjlink.model.metric import Better, Form
from cjlink.workflows.link.terms import LinkTerms
from cjlink.workflows.study.conditions import Condition, conditions_of
from cjlink.workflows.study.inputs import Study


def metrics_of(sections: dict[str, Section]) -> dict[str, tuple[Any, Any]]:
    return {k: configured(section, "metric", f"metrics.{k}") for k, section in sections.items()}


@frozen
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
        measures = {
            label: Measure(metric.key, metric.summary, metric.form, metric.better, metric.timed)
            for label, (metric, _) in metrics_of(study.protocol.metrics).items()
        }
        return cls(
            study=study,
            pilot=pilot_replications is not None or not study.locked,
            conditions=conditions_of(study.protocol, pilot_replications),
            measures=measures,
            software=dict(software()),
        )

    @property
    def status(self) -> str:
        return "pilot" if self.pilot else "frozen"

    @property
    def replications(self) -> int:
        return sum(condition.replications for condition in self.conditions)

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(label for each in self.conditions for label in each.estimators))

    @property
    def steps(self) -> list[tuple[str, str, str]]:
        """The job, plugin and kind of everything that makes or fits the data."""
        terms, arms = self.study.contract.terms(LinkTerms), self.study.protocol.arms.values()
        return [
            ("Phase A", terms.phase_a["plugin"], "ranker"),
            *((x, terms.estimators[x]["plugin"], "estimator") for x in self.estimators),
            *(("simulator", arm.simulator["plugin"], "simulator") for arm in arms if arm.simulator),
        ]

    def entropy(self, condition: Condition) -> int:
        """The root of a condition's seeds. Neither other conditions nor their order reach it."""
        identity = [self.study.protocol.seed, self.status, condition.arm, condition.levels]
        return int(digest(identity), 16)

    def __repr__(self) -> str:
        return f"<Plan of {self.study.protocol.name} ({self.status})>"
