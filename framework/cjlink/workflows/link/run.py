"""All that a set of links is fitted from, and the task that each estimator gets out of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import asdict, evolve, frozen

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest, digest_arrays, digest_texts
from cjlink.kernel.dispatch import plugin_for, stamp
from cjlink.model import (
    Caveat,
    Estimator,
    Floats,
    Judge,
    LinkProblem,
    ScaleProblem,
    Workers,
    limits,
)
from cjlink.model.arrays import read_only
from cjlink.model.estimator import Needs
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.link.design_cautions import design_cautions
from cjlink.workflows.link.estimators import choose_estimators, estimator_of, estimators_that
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.joint import JointFit, joint_digest, joint_fit, joint_problem, widened
from cjlink.workflows.link.judged_apart import without_classes_apart
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.link import Link, Provenance
from cjlink.workflows.link.phase_a import run_phase_a
from cjlink.workflows.link.phase_a_result import JudgeRecord, PhaseA, RankerRun
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.refusals import refuse_contradicted_scores, refuse_unscored_sets
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.link.task import LinkTask
from cjlink.workflows.scale.keys import DESIGN


@frozen(eq=False, repr=False)
class LinkRun:
    """The continuation inputs: with these, any of the links can be fitted again."""

    given: LinkInput
    contract: Contract
    estimators: tuple[str, ...]
    phase_a: PhaseA
    seed: int

    @property
    def keys(self) -> LinkKeys:
        return self.contract.typed(LinkKeys)

    @cached_property
    def input(self) -> LinkInput:
        """What was given, with any items that were judged apart in a set of their own."""
        return without_classes_apart(self.given, self.contract)

    @cached_property
    def _joint_problems(self) -> dict[str, ScaleProblem | None]:
        return {}

    @cached_property
    def _joint_fits(self) -> dict[str, JointFit]:
        return {}

    def joint_problem(self, spoke: str) -> ScaleProblem | None:
        """The hub and this spoke for the joint scale, if the contract has safeguards."""
        if self.keys.safeguards and spoke not in self._joint_problems:
            found = joint_problem(self.selection, self.contract, spoke, self.judge, self.seed)
            self._joint_problems[spoke] = found
        return self._joint_problems.get(spoke)

    def learns_side_bias(self, link: Link) -> bool:
        """Whether its estimator fitted a side bias of its own, in place of the judge's β."""
        problem = self.joint_problem(link.spoke_id) if link.constants else None
        return bool(problem and problem.terms.side_bias and problem.rows.ordered.any())

    def reported(self, link: Link, workers: Workers) -> Link:
        """A link that was just fitted, widened if the contract asks. Estimators share a fit."""
        guards, spoke = self.keys.safeguards, link.spoke_id
        if not (guards and guards.widen and link.status == "linked") or link.constants:
            return link
        if spoke not in self._joint_fits and (problem := self.joint_problem(spoke)):
            with one_blas_thread():
                self._joint_fits[spoke] = joint_fit(problem, self.contract, workers)
        return widened(link, self._joint_fits[spoke])

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.input, self.contract)

    @cached_property
    def judge(self) -> JudgeRecord:
        """Phase A's judge, less a given β where no row has an order for it to act on."""
        judge, ordered = self.phase_a.judge, self.selection.ordered
        if judge.beta_source == "given" and judge.beta and len(ordered) and not ordered.any():
            return evolve(judge, beta=0.0, beta_source="no_order")
        return judge

    @property
    def own_rankings(self) -> tuple[RankerRun, ...]:
        """The runs of Phase A that did not come with a reference."""
        return self.phase_a.runs[
            len(self.input.reference.phase_a.runs) if self.input.reference else 0 :
        ]

    def shape_sd(self, set_id: str) -> float:
        fixed = self.keys.priors.shape.sd
        return self.phase_a.sets[set_id].shape_sd.mean if fixed == "estimate" else fixed

    def scores(self, set_id: str, needs: Needs) -> Floats:
        """A set's points or draws, on their own origin: as brought, or else from Phase A."""
        brought = getattr(self.input, needs)
        found = brought[set_id] if set_id in brought else getattr(self.phase_a.sets[set_id], needs)
        return np.asarray(found)

    def task(
        self, spoke: str, label: str, workers: Workers, previous: Link | None = None
    ) -> LinkTask:
        """Of a `previous` fit of the same items, the estimator gets the mode and nothing else."""
        plugin, selection, hub = estimator_of(self.contract, label), self.selection, self.input.hub
        pair, priors = [hub, spoke], self.keys.priors
        given: dict[str, Any] = {}
        if plugin.needs == "points":
            points = [self.scores(set_id, "points") for set_id in pair]
            given["points"] = read_only(np.concatenate([part - part.mean() for part in points]))
        elif plugin.needs == "draws":
            given["draws"] = tuple(read_only(self.scores(set_id, "draws")) for set_id in pair)
        else:
            given["within"] = selection.comparisons(selection.within(pair), pair)
            given["shape_sd"] = (self.shape_sd(hub), self.shape_sd(spoke))
            given["judged"] = (judged := self.joint_problem(spoke)) and evolve(
                judged, workers=workers
            )
            if priors.shape.sd == "estimate":
                given["shape_sd_prior"] = priors.shape.sd_prior
        items = {set_id: selection.item_ids[set_id] for set_id in pair}
        if previous and previous.item_keys == [(name, x) for name in pair for x in items[name]]:
            given["start"] = previous.mode
        problem = LinkProblem(
            n_hub=len(selection.item_ids[hub]),
            n_spoke=len(selection.item_ids[spoke]),
            cross=selection.comparisons(selection.cross([spoke]), pair),
            judge=self.judge.fixed,
            judge_sd=Judge(self.judge.beta_sd or 0.0, self.judge.epsilon_sd or 0.0),
            offset_prior=priors.offset,
            seed=self.seed,
            workers=workers,
            **given,
        )
        provenance, warnings = self._provenance(spoke, plugin), self._warnings(pair, plugin.needs)
        return LinkTask(self.contract, label, problem, items, provenance, warnings)

    def payload_digest(self, set_id: str, needs: Needs) -> str:
        """Of what an estimator with these needs is given of a set, its item IDs included."""
        if needs == "rows":
            rows = self.selection.digest(self.selection.within([set_id]))
            payload = [rows, self.shape_sd(set_id)]
        else:
            payload = [digest_arrays(self.scores(set_id, needs))]
        return digest([needs, digest_texts([set_id], self.selection.item_ids[set_id]), *payload])

    def _source(self, set_id: str, needs: Needs) -> str:
        if needs != "rows" and set_id in getattr(self.input, needs):
            return "brought"
        if self.input.reference and set_id == self.input.hub:
            return "reference"
        runs = [run for run in self.phase_a.runs if set_id in run.sets]
        return "rows" if needs == "rows" else runs[-1].stamp.plugin

    def _provenance(self, spoke: str, plugin: Estimator[Any]) -> Provenance:
        selection, roles = self.selection, {"hub": self.input.hub, "spoke": spoke}
        cross = selection.cross([spoke])
        digests = {role: self.payload_digest(s, plugin.needs) for role, s in roles.items()}
        digests |= {"cross": selection.digest(cross), "judge": self.judge.digest}
        if self.input.reference:
            digests["reference"] = self.input.reference.digest
        if judged := self.joint_problem(spoke):
            digests["joint"] = joint_digest(judged)
        digests["input"] = digest([digests, self.contract.digest, self.seed])
        sources = {role: self._source(set_id, plugin.needs) for role, set_id in roles.items()}
        counts: dict[str, int | None] = {"cross": selection.judgements(cross)}
        if self.keys.safeguards:
            counts["cross_ties"] = selection.judgements(selection.ties_across(spoke))
        for role, set_id in roles.items():
            within = selection.judgements(selection.within([set_id]))
            counts[f"{role}_likelihood"] = within if plugin.needs == "rows" else 0
            counts[f"{role}_source"] = None if sources[role] == "brought" else within
        return Provenance(
            **asdict(stamp(self.contract, plugin, digests, self.seed), recurse=False),
            counts=counts,
            phase_a_sources=sources,
            judge_source=self.judge.sources,
            package_commit=self.input.package_commit,
        )

    def _warnings(self, pair: list[str], needs: Needs) -> tuple[Caveat, ...]:
        # The first run gave the judge, and so bears on every link.
        runs = [x for at, x in enumerate(self.phase_a.runs) if at == 0 or set(pair) & set(x.sets)]
        warnings = [caution for run in runs for caution in run.cautions]
        fitted = self.selection.cross(pair[1:]) | (self.selection.within(pair) & (needs == "rows"))
        warnings += [x for x in self.selection.repeat_cautions(fitted) if x not in warnings]
        largest = max(len(self.selection.item_ids[set_id]) for set_id in pair)
        wanted = self.keys.evidence.draws_per_item * largest
        for set_id in pair if needs == "draws" else ():
            if set_id in self.input.draws and (brought := len(self.input.draws[set_id])) < wanted:
                message = f"{set_id!r} has {brought:,} draws, and {wanted:,} are wanted."
                warnings.append(Caveat("few_draws", message))
        if self.keys.safeguards:
            brought = any(self._source(set_id, needs) == "brought" for set_id in pair)
            unit_given = brought or self.keys.priors.shape.sd != "estimate"
            joint, rules = self.joint_problem(pair[1]), plugin_for(self.contract, DESIGN)[1]
            warnings += design_cautions(self.selection, pair[1], joint, unit_given, rules)
        return tuple(warnings)

    def __repr__(self) -> str:
        return f"<LinkRun: {self.input!r} under {self.contract.stamp}>"


def start_run(
    link_input: LinkInput,
    contract: Contract,
    estimators: Sequence[str],
    seed: int,
    workers: Workers,
    settled: PhaseA | None = None,
) -> LinkRun:
    """Check the limits, and run as much of Phase A as is not `settled` already."""
    contract, labels = choose_estimators(contract, estimators)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**53:
        raise InputError(f"{seed!r} is not a seed.", "Give a whole number from 0 up.")
    seed = int(seed)
    given, link_input = link_input, without_classes_apart(link_input, contract)
    selection = Selection(link_input, contract)
    spoke_size = max(len(selection.item_ids[spoke]) for spoke in link_input.spokes)
    size = len(selection.item_ids[link_input.hub]) + spoke_size
    mend = "Split the spoke."
    limits.refuse_past(limits.ITEMS_IN_ONE_FIT, size, "items in a hub and spoke", mend)
    by_label = {label: estimator_of(contract, label).needs for label in labels}
    needs = set(by_label.values())
    if guards := contract.typed(LinkKeys).safeguards:
        if guards.refuse_unscored_sets:
            refuse_unscored_sets(
                selection, by_label, estimators_that(contract, "needs_joint_scale")
            )
        for what in sorted(needs - {"rows"}):
            if getattr(link_input, what):
                refuse_contradicted_scores(selection, what, guards)
    if link_input.reference:
        _check_reference_serves(link_input.reference, contract, needs)
        settled = settled or link_input.reference.phase_a
    phase_a = run_phase_a(selection, contract, needs, seed, workers, settled)
    run = LinkRun(given, contract, labels, phase_a, seed)
    # This fills the caches, to index the rows only once.
    object.__setattr__(run, "input", link_input)
    object.__setattr__(run, "selection", selection)
    return run


def _check_reference_serves(reference: FrozenHub, contract: Contract, needs: set[Needs]) -> None:
    judge, rules = reference.phase_a.judge, contract.typed(LinkKeys).judge
    for name in ("beta", "epsilon"):
        stated = getattr(rules, name) if rules.has(name) else 0
        if stated not in ("estimate", getattr(judge, name)):
            cause = f"judge.{name} is {stated}, but the reference's is {getattr(judge, name):.4g}."
            raise InputError(cause, "A reference brings its own judge: leave the judge unchanged.")
    if "draws" in needs and reference.scores.draws is None:
        mend = "Use another estimator, or make the reference again with `rubric fit --draws`."
        raise InputError("The reference holds no draws, and this estimator needs them.", mend)
