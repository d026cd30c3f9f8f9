"""A scale's methods paragraph, from what its plugins say that they did."""

from string import Template

from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.options import ScaleOptions
from cjlink.workflows.scale.parts import Part
from cjlink.workflows.scale.state import ScaleState


def scale_methods(scale: ScaleState) -> Methods:
    section, options, parts = scale_section(scale.contract), scale.options, scale.parts
    n_sets = sum(name != "" for name in scale.input.evidence.sets)
    items = counted(sum(part["items"] for part in parts), "item")
    if n_sets > 1:
        items += f" in {n_sets:,} sets"
    yield f"We scaled {items} from {counted(scale.rows['judgements'], 'comparative judgement')}."
    if len(parts) > 1:
        yield f"The judgements fell into {len(parts):,} unconnected parts, which were fitted apart."
    yield from _terms(scale)
    yield from described(section.design, "modeller")
    yield from described(section.methods[str(options.method)], "scaler")
    if options.covariate and n_sets > 1:
        yield from described(section.questions, "questions")
    if invalid := sum(not part["valid"] for part in parts):
        yield f"The fit was invalid for {counted(invalid, 'part')}."
    yield "Estimates are posterior means with 95% intervals."


def _terms(scale: ScaleState) -> Methods:
    """Those that any part's fit had."""
    sentences: list[str] = []
    for fitted in scale.fits:
        names = _names_in(fitted.part, scale.options)
        for term in fitted.found.fit.terms if fitted.found else ():
            sentences.append(Template(term.sentence).safe_substitute(names))
            yield from map(Credit, term.credit)
    said = [sentence for sentence in dict.fromkeys(sentences) if sentence]
    if len(said) > 1:
        said[-1] = f"and {said[-1]}"
    if said:
        yield f"The model had {'; '.join(said)}."


def _names_in(part: Part, options: ScaleOptions) -> dict[str, str]:
    return {
        **options.item_columns,
        **{f"cluster_{at}": name for at, name in enumerate(part.cluster_names)},
        **{f"adjustment_{at}": each.name for at, each in enumerate(options.adjust)},
    }
