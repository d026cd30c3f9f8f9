"""Put a link's rows before the contract's safeguards, and act on what they find."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_arrays
from cjlink.kernel.dispatch import ask, plugin_for, stamp
from cjlink.kernel.registry import registry
from cjlink.kernel.run import Run, run
from cjlink.model import (
    BroughtScores,
    Caveat,
    Contradiction,
    JointModel,
    LinkDesign,
    LinkModel,
    Locations,
    Mask,
    Note,
    OffsetOnScale,
    ScaleFit,
    ScaleProblem,
    Workers,
)
from cjlink.model.estimator import Needs
from cjlink.model.scale_problem import ALWAYS_FIRST
from cjlink.model.stamp import Stamp
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.link.keys import SAFEGUARD, LinkKeys, Safeguards
from cjlink.workflows.link.link import APART, OFF_CENTRE, JointCheck, Link, Offset
from cjlink.workflows.link.phase_a_result import JudgeRecord
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.scale.keys import DESIGN, method_path, scale_section
from cjlink.workflows.scale.parts import least_class, part_of_items


def safeguard_stamps(contract: Contract) -> dict[str, Stamp]:
    """Of each plugin that the safeguards call on before any link is fitted, by its job."""
    guards = contract.typed(LinkKeys).safeguards
    if guards is None:
        return {}
    section = scale_section(contract)
    paths = {"safeguards": SAFEGUARD, "model": DESIGN}
    # Rows that have no repeats can do without the scale's plugin.
    if guards.weigh_repeats and section.methods[section.method]["plugin"] in registry().plugins:
        paths["repeats"] = method_path(section.method)
    return {job: stamp(contract, plugin_for(contract, x)[0], {}) for job, x in paths.items()}


# Classes that were judged apart.


def classes_apart(whole: Selection) -> Mask | None:
    """The items that are to leave their sets, if the contract asks. A reference stays whole."""
    guards, given = whole.contract.typed(LinkKeys).safeguards, whole.input
    if not (guards and guards.split_judged_apart):
        return None
    apart = _unjoined(whole, given.spokes)
    if given.reference:
        apart[whole.items_of(given.hub)] = False
    return apart


def _unjoined(selection: Selection, spokes: Sequence[str]) -> Mask:
    """Of the sets that have rows across: the items that the modeller keeps apart from those rows.

    A row that some fit leaves out cannot hold a class to the rest, and is not among them.
    """
    across = selection.cross(spokes)
    if not across.any():
        return np.zeros(len(selection.set_of), bool)
    part_of = part_of_items(selection.contract, selection.meetings(selection.linking(spokes)))
    met = np.r_[selection.a[across], selection.b[across]]
    in_linked_set = np.isin(selection.set_of, selection.set_of[met])
    return in_linked_set & ~np.isin(part_of, part_of[met])


# Input from which an estimator would get a confident answer that the evidence does not give.


def refuse_unscored_sets(
    selection: Selection, needs: Mapping[str, Needs], unaided: Sequence[str]
) -> None:
    """An estimator that starts from a set's own scores has none where no row lies within it.

    Phase A has no spread for that set either, so only the `unaided` estimators are advised.
    """
    given = selection.input
    spokes = [spoke for spoke in given.spokes if selection.cross([spoke]).any()]
    without_rows = [
        name
        for name in (given.hub, *spokes)
        if len(selection.item_ids[name]) > 1 and not selection.within([name]).any()
    ]
    for label, what in needs.items():
        if what == "rows" or not spokes:
            continue
        if unscored := [name for name in without_rows if name not in getattr(given, what)]:
            cause = (
                f"{label} starts from each set's own scores, and no judgement compares two items "
                f"of {some(unscored)}, so it has no scores."
            )
            mend = f"Bring --{what}"
            if unaided:
                others = " or ".join(unaided)
                mend += f", or use {others}, for which the judgements across are enough"
            raise InputError(cause, f"{mend}.")


def refuse_contradicted_scores(selection: Selection, what: Needs, guards: Safeguards) -> None:
    given = selection.input
    means = {name: np.atleast_2d(x).mean(axis=0) for name, x in getattr(given, what).items()}
    for spoke in given.spokes:
        pair = [given.hub, spoke]
        scores = [means.get(name, np.zeros(len(selection.item_ids[name]))) for name in pair]
        brought = BroughtScores(
            scores=np.concatenate(scores),
            n_hub=len(scores[0]),
            rows=selection.comparisons(selection.linking([spoke]), pair, weighted=False),
            max_unit_ratio=guards.max_unit_ratio,
            contradiction_z=guards.contradiction_z,
        )
        if found := ask(selection.contract, SAFEGUARD, "check_scores", brought):
            raise _contradicted(found, pair, what)


def _contradicted(found: Contradiction, pair: list[str], what: Needs) -> InputError:
    sets = some(pair[at] for at in found.sets)
    cause = f"The judgements contradict the {what} that were brought for {sets}:"
    if found.is_reversed:
        cause += " items with higher scores lose more often."
        return InputError(cause, "Reverse their sign.")
    cause += f" one unit of them is worth about {max(found.logits_per_unit, 0):.2g} logits, not 1."
    mend = f"Bring scores in logits, each beside its own item, or leave out --{what}."
    return InputError(cause, mend)


# One spoke, with the hub.


class _Joint(NamedTuple):
    problem: ScaleProblem
    decisions: tuple[Note, ...]


class GuardedLink:
    """The safeguards of one spoke's link, under a contract that has them.

    Its estimators share each thing that is worked out, the joint fit above all.
    """

    def __init__(self, selection: Selection, spoke: str, judge: JudgeRecord, seed: int) -> None:
        self._selection = selection
        self._contract = selection.contract
        self._spoke = spoke
        self._pair = [selection.input.hub, spoke]
        self._joint = self._joint_scale(judge, seed)
        self._joint_fit: tuple[JointCheck, float] | None = None
        self._warnings: dict[bool, list[Caveat]] = {}

    @property
    def problem(self) -> ScaleProblem | None:
        """The two sets for the joint scale, under the link's own priors, if they have one."""
        return self._joint.problem if self._joint else None

    @property
    def digests(self) -> dict[str, str]:
        if self.problem is None:
            return {}
        rows = self.problem.rows
        names = ("a", "b", "judge", "ordered", "clusters", "lopsided", "margin", "share", "count")
        return {"joint": digest_arrays(rows.repeat, *(getattr(rows, name) for name in names))}

    def _joint_scale(self, judge: JudgeRecord, seed: int) -> _Joint | None:
        selection, section = self._selection, scale_section(self._contract)
        priors = self._contract.typed(LinkKeys).priors
        link = LinkModel(
            offset_prior=priors.offset,
            beta_prior=priors.beta,
            epsilon_prior=priors.epsilon,
            shape_sd=priors.shape.fixed_sd,
            shape_sd_prior=priors.shape.sd_prior,
            judge=judge.fixed,
            judge_sources=judge.sources,
            has_reference=selection.input.reference is not None,
            terms=section.model_terms,
            priors=section.model_priors,
        )
        model: JointModel | None = ask(self._contract, SAFEGUARD, "joint_model", link)
        if model is None or not selection.of_joint_scale(self._pair, model.takes_ties).any():
            return None
        part = selection.part(self._pair, model.modelled_terms, model.takes_ties)
        as_a_scale = part.problem(section, selection.input.hub, seed)
        problem = evolve(as_a_scale, terms=model.terms, priors=model.priors, stated=model.stated)
        return _Joint(problem, part.decisions)

    def design_warnings(self, unit_is_given: bool) -> list[Caveat]:
        """Brought scores, or a spread that the contract fixes, make the unit a given."""
        if unit_is_given not in self._warnings:
            notes = ask(self._contract, SAFEGUARD, "check_design", self._design(unit_is_given))
            self._warnings[unit_is_given] = [Caveat(note.code, note.text) for note in notes]
        return self._warnings[unit_is_given]

    def _design(self, unit_is_given: bool) -> LinkDesign:
        selection, (hub, spoke) = self._selection, self._pair
        item_ids, judges = selection.item_ids, selection.rows["judge"]
        judged = selection.among(self._pair)
        of_the_model = self._joint.decisions if self._joint else ()
        of_the_order = [each.reason for each in selection.set_aside if each.rows[judged].any()]
        return LinkDesign(
            sets=(hub, spoke),
            sizes=(len(item_ids[hub]), len(item_ids[spoke])),
            rows=selection.comparisons(selection.linking([spoke]), self._pair, weighted=False),
            has_ties=bool(selection.tied[judged].any()),
            judges=judges[judged].nunique(),
            judges_across=judges[selection.cross([spoke])].nunique(),
            unit_is_given=unit_is_given,
            left_out=(len(item_ids.get(hub + APART, ())), len(item_ids.get(spoke + APART, ()))),
            unjoined=int(_unjoined(selection, [spoke]).sum()),
            least_class=least_class(self._contract),
            decisions=(*of_the_model, *of_the_order),
            is_divided=(self._is_divided(0), self._is_divided(1)),
        )

    def _is_divided(self, at: int) -> bool:
        problem = self.problem
        if problem is None or problem.circle_of is None:
            return False
        circles = problem.circle_of[(problem.set_of == at) & (problem.circle_of != ALWAYS_FIRST)]
        return len(np.unique(circles)) > 1

    def widened(self, link: Link, workers: Workers) -> Link:
        """A link that was just fitted, with the judge taken as known."""
        if self._joint_fit is None:
            self._joint_fit = self._fit_joint_scale(workers)
        joint, seconds = self._joint_fit
        diagnostics = evolve(link.diagnostics, cpu_seconds=link.diagnostics.cpu_seconds + seconds)
        link = evolve(link, joint=joint, own_offset=link.offset)
        if joint.withheld:
            said = (
                f"The joint scale cannot widen the interval, since {joint.withheld}. It is the "
                "estimator's own: it is conditional on the judge, and may be too narrow."
            )
            warning = Caveat("conditional_interval", said, link.concerns)
            warnings = (*diagnostics.warnings, warning)
            return evolve(link, diagnostics=evolve(diagnostics, warnings=warnings))

        own = Locations(link.offset.summary, link.locations, len(link.hub_items))
        on_scale = OffsetOnScale(joint.mean, joint.sd)
        wide: Locations = ask(self._contract, SAFEGUARD, "widen", own, on_scale)
        # Being off centre is among what the widening makes up for.
        warnings = tuple(each for each in diagnostics.warnings if each.code != OFF_CENTRE)
        return evolve(
            link,
            offset=Offset.of(wide.offset, link.offset.identification),
            locations=wide.items,
            diagnostics=evolve(diagnostics, warnings=warnings),
        )

    def _fit_joint_scale(self, workers: Workers) -> tuple[JointCheck, float]:
        """By the contract's own method for a scale. With it comes the CPU time that it took."""
        assert self.problem
        contract, problem = self._contract, evolve(self.problem, workers=workers)
        method = method_path(scale_section(contract).method)
        with one_blas_thread():
            attempt: Run[ScaleFit] = run(
                contract, method, problem, digests=self.digests, seed=problem.seed
            )
        attempt.raise_if_broken()
        if attempt.output is None:
            found = OffsetOnScale(math.nan, math.nan, "its fit is invalid")
        else:
            found = ask(contract, SAFEGUARD, "offset_on_scale", problem, attempt.output)
            if attempt.failure:
                found = evolve(found, withheld="its sampler failed the audit")
        return JointCheck(found.mean, found.sd, found.withheld, attempt.stamp), attempt.cpu_seconds
