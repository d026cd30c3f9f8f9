"""A study's methods paragraph, from its stored plan."""

from cjlink.errors import listed
from cjlink.kernel.registry import registry
from cjlink.model.literature import MERCER
from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.methods import estimator_sentences
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.study.contestants import is_scale
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.wording import choice_text

_MORRIS = Credit(
    "Morris, T. P., White, I. R., & Crowther, M. J. (2019). Using simulation studies to "
    "evaluate statistical methods. Statistics in Medicine, 38, 2074–2102."
)


def study_methods(run: StudyRun) -> Methods:
    plan, study, protocol = run.plan, run.plan.study, run.plan.study.protocol
    how = {"pilot": "in a pilot, on other seeds, of the", "frozen": "under the frozen"}.get(
        plan.status, "in a reanalysis, under another contract, of the"
    )
    yield (
        f"We studied {listed(plan.estimators)}, for linking two sets (Mercer, 2026), {how} "
        f"protocol {protocol.name} (SHA-256 {study.digest[:12]})."
    )
    for each in study.pins.amendments:
        yield f"{each.name} amended {each.parent}, for this reason: {each.reason.rstrip('.')}."
    terms = study.contract.typed(LinkKeys)
    estimated = any(
        terms.judge.has(x) and getattr(terms.judge, x) == "estimate" for x in ("beta", "epsilon")
    )
    for label in plan.estimators:
        if is_scale(study.contract, label):
            scale = scale_section(study.contract)
            yield f"“{label}” was the joint scale of all the sets."
            yield from described(scale.methods[scale.method], "scaler")
        else:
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
    simulated = [c.data for c in plan.conditions if protocol.arms[c.arm].simulator]
    for section in {each["plugin"]: each for each in simulated[::-1]}.values():
        yield from described(section, "simulator")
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
    for measure in plan.measures.values():
        yield from map(Credit, getattr(registry().plugins.get(measure.plugin), "credit", ()))
    if rule := protocol.decision.estimator:
        yield f"The protocol's decision rule was this. {choice_text(rule)}"
    yield from (Credit(MERCER), _MORRIS)
