"""All that a run needs to know, and to be summarised without its plugins."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

from attrs import evolve, field, frozen

from cjlink.kernel.builds import software
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest
from cjlink.kernel.registry import registry
from cjlink.kernel.sections import Section, configured
from cjlink.model.metric import Better, Form
from cjlink.model.stamp import Build, Stamp
from cjlink.workflows.link.conclusions import link_keys
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.study.conditions import Condition, conditions_of
from cjlink.workflows.study.contestants import steps_of
from cjlink.workflows.study.inputs import Study
from cjlink.workflows.study.power.design import planned_steps
from cjlink.workflows.study.protocol import is_contract_key

OWN = "_own"
"""Ends the name of a measure of the estimators' own intervals."""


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
    study: Study
    pilot: bool
    conditions: tuple[Condition, ...]
    measures: dict[str, Measure]
    software: dict[str, str]
    builds: dict[str, Build] = field(factory=dict)
    """Of each plugin, when the run began."""

    @classmethod
    def of(cls, study: Study, pilot_replications: int | None = None) -> Self:
        measures = {
            label: Measure(metric.key, metric.summary, metric.form, metric.better, metric.timed)
            for label, (metric, _) in metrics_of(study.protocol.metrics).items()
        }
        if (guards := study.contract.typed(LinkKeys).safeguards) and guards.widen:
            for label, (metric, _) in metrics_of(study.protocol.metrics).items():
                if metric.of_interval and label + OWN not in measures:
                    summary = f"{metric.summary} It takes each estimator's own interval, unwidened."
                    measures[label + OWN] = evolve(measures[label], summary=summary)
        plan = cls(
            study=study,
            pilot=pilot_replications is not None or not study.locked,
            conditions=conditions_of(study.protocol, pilot_replications),
            measures=measures,
            software=dict(software()),
        )
        builds = registry().builds
        return evolve(plan, builds={key: builds[key] for _, key, _ in plan.steps if key in builds})

    @property
    def status(self) -> str:
        return "pilot" if self.pilot else "reanalysis" if self.study.under else "frozen"

    @cached_property
    def contracts(self) -> list[Contract]:
        """That of each condition."""
        varied = {repr(each.overrides): each.overrides for each in self.conditions}
        amended = {name: self.study.contract.amended(keys) for name, keys in varied.items()}
        return [amended[repr(each.overrides)] for each in self.conditions]

    @property
    def replications(self) -> int:
        return sum(condition.replications for condition in self.conditions)

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(label for each in self.conditions for label in each.estimators))

    def steps_in(self, at: int, labels: Sequence[str]) -> list[tuple[str, str, str]]:
        """The job, plugin and kind of all that makes a condition's data, and fits it by these."""
        analysis, contract = self.study.protocol.analysis, self.contracts[at]
        steps = [*(planned_steps(analysis, contract) if analysis else steps_of(contract, labels))]
        simulator = self.conditions[at].settings.get("plugin")
        return [*steps, ("simulator", simulator, "simulator")] if simulator else steps

    @cached_property
    def steps(self) -> list[tuple[str, str, str]]:
        """Those of every condition, and then the metrics."""
        steps = [
            x for at, each in enumerate(self.conditions) for x in self.steps_in(at, each.estimators)
        ]
        steps += [(name, measure.plugin, "metric") for name, measure in self.measures.items()]
        return list(dict.fromkeys(steps))

    @cached_property
    def plugins(self) -> frozenset[str]:
        return frozenset(key for _, key, _ in self.steps)

    @property
    def stamps(self) -> list[tuple[str, Stamp]]:
        contract, seed = self.study.contract.stamp, self.study.protocol.seed
        return [
            (job, Stamp(contract, key, {}, seed, self.software, build=self.builds.get(key)))
            for job, key, _ in self.steps
        ]

    @property
    def metric_sections(self) -> dict[str, Section]:
        """The protocol's section for each measure."""
        named = self.study.protocol.metrics
        return {x: named.get(x) or named[x.removesuffix(OWN)] for x in self.measures}

    def keys_read(self, estimators: Iterable[str]) -> list[str]:
        """The keys of the contract on which fits by these estimators can depend."""
        shared = ["priors", "judge", "evidence", "phase_a"]
        if self.study.protocol.analysis:
            return [*link_keys([]), "estimators", *shared, "gates", "scale"]
        scale = ["scale"] * any(kind == "scaler" for _, _, kind in self.steps)
        return [*link_keys(estimators), *shared, "gates.phase_a", "gates.mcmc_audit", *scale]

    def entropy(self, condition: Condition) -> int:
        """The root of a condition's seeds. Other conditions, and the contract, do not reach it."""
        levels = {key: level for key, level in condition.levels.items() if not is_contract_key(key)}
        stage = "pilot" if self.pilot else "frozen"
        return int(digest([self.study.protocol.seed, stage, condition.arm, levels]), 16)

    def __repr__(self) -> str:
        return f"<Plan of {self.study.protocol.name} ({self.status})>"
