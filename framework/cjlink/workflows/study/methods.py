"""A study's methods paragraph, from its stored plan."""

from collections.abc import Iterator

from cjlink.errors import listed
from cjlink.report.provenance import contract_sentence
from cjlink.report.text import counted
from cjlink.workflows.link.methods import estimator_sentences
from cjlink.workflows.study import StudyRun
from cjlink.workflows.study.wording import choice_text


def study_methods(run: StudyRun) -> Iterator[str]:
    plan, study, protocol = run.plan, run.plan.study, run.plan.study.protocol
    labels = list(dict.fromkeys(x for arm in protocol.arms for x in protocol.estimators_in(arm)))
    how = "in a pilot, on other seeds, of the" if plan.pilot else "under the frozen"
    yield (
        f"We studied {listed(labels)}, for linking two sets (Mercer, 2026), {how} protocol "
        f"{protocol.name} (SHA-256 {study.digest[:12]})."
    )
    for each in study.pins.amendments:
        yield f"{each.name} amended {each.parent}, for this reason: {each.reason.rstrip('.')}."
    terms = study.contract.terms
    estimated = any(
        terms.judge.has(x) and getattr(terms.judge, x) == "estimate" for x in ("beta", "epsilon")
    )
    for label in labels:
        yield from estimator_sentences(label, terms, estimated)
    sources: dict[str, int] = {}
    for arm in protocol.arms.values():
        source = f"simulated by {arm.simulator.get('plugin')}"
        source = "made by splitting real cross-set judgements at random" if arm.files else source
        sources[source] = sources.get(source, 0) + arm.size
    designs = [f"{counted(size, 'condition')} {source}" for source, size in sources.items()]
    fewest, most = (pick(c.replications for c in plan.conditions) for pick in (min, max))
    each_has = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    yield f"The design had {listed(designs)}, with {each_has} replications each."
    yield from dict.fromkeys(
        a.files.credit for a in protocol.arms.values() if a.files and a.files.credit
    )
    if not run.complete:
        yield f"So far {run.replications:,} of {plan.replications:,} replications had finished."
    failed = int(run.failures["fits"].sum())
    yield (
        f"In a replication all estimators saw the same data. Of {counted(len(run.fits), 'fit')}, "
        f"{failed:,} failed, and none was retried."
    )
    yield (
        f"We report {listed(plan.measures)}, each with its Monte Carlo standard error "
        "(Morris, White & Crowther, 2019)."
    )
    if rule := protocol.decision.estimator:
        yield f"The protocol's decision rule was this. {choice_text(rule)}"
    yield contract_sentence(study.contract.stamp, plan.software)
