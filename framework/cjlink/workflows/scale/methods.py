"""A scale's methods paragraph, from what its parts' models held."""

import numpy as np

from cjlink.errors import listed
from cjlink.model.literature import BENTON, BRADLEY_TERRY_LUCE, RAO_KUPPER
from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.state import ScaleState

_TERMS = {
    "set_sd": "a level for each set",
    "taste_sd": "each judge's taste for each set",
    "sharpness_sd": "each judge's sharpness",
    "caution_sd": "each judge's own width of the thresholds",
    "side_bias": "a bias towards the item shown first",
    "epsilon": "a lapse rate",
}


def scale_methods(scale: ScaleState) -> Methods:
    parts, sets = scale.parts, [name for name in scale.input.evidence.sets if name]
    yield (
        f"We scaled {counted(sum(x['items'] for x in parts), 'item')}"
        + f" in {len(sets):,} sets" * (len(sets) > 1)
        + f" from {counted(scale.rows['judgements'], 'comparative judgement')}, with a Bayesian "
        "Bradley–Terry–Luce model (Bradley & Terry, 1952; Luce, 1959) in which items' locations "
        "were Normal, with an SD that was estimated."
    )
    yield from map(Credit, BRADLEY_TERRY_LUCE)
    if len(parts) > 1:
        yield f"The judgements fell into {len(parts):,} unconnected parts, which were fitted apart."

    def held(key: str) -> bool:
        return any(not np.isnan(part.get(key, np.nan)) for part in parts) and (
            key != "epsilon" or scale_section(scale.contract).terms.lapse
        )

    terms = [words for key, words in _TERMS.items() if held(key)]
    clusters = dict.fromkeys(name for part in parts for name in part["clusters"])
    terms += [f"an effect for each item within each {name}" for name in clusters]
    choices = scale.choices
    terms += [f"a level for each {choices.by} within each set"] * bool(choices.by)
    curve = "cubic" if scale_section(scale.contract).terms.bends else "straight line"
    terms += [f"a {curve} in the {choices.covariate} for each set"] * bool(choices.covariate)
    terms += [f"a random effect for each {choices.nested}"] * bool(choices.nested)
    terms += [f"a term for each pair's difference in {x.name}" for x in choices.adjust]
    if terms:
        yield f"The model had {listed(terms)}."
    if choices.covariate and len(sets) > 1:
        yield (
            "Marks were taken as equivalent where their expected quality was equal (Benton, 2021), "
            "on a straight line unless a Wald test showed a bend, with Fieller's intervals."
        )
        yield Credit(BENTON)
    if any(part.get("thresholds") for part in parts):
        yield "Ties and grades of preference had symmetric thresholds (Rao & Kupper, 1967)."
        yield Credit(RAO_KUPPER)
    if held("rho"):
        yield "A judge's repeats of a pair were weighted by their estimated correlation."
    yield from described(scale_section(scale.contract).methods[scale.choices.method], "scaler")
    if invalid := sum(not part["valid"] for part in parts):
        yield f"The fit was invalid for {counted(invalid, 'part')}."
    yield "Estimates are posterior means with 95% intervals."
