"""The stored form of a scale. Every figure in it is in logits."""

from collections.abc import Sequence

from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.model import Contrasts, ScaleFit, ScaleRows, Traits
from cjlink.store.codec import record
from cjlink.store.folder import FolderPath, Stored
from cjlink.store.writer import writing
from cjlink.workflows.folders import load_result, save_result
from cjlink.workflows.interface import Result
from cjlink.workflows.lineage import lineage_in, wording_in
from cjlink.workflows.scale.choices import Adjustment, Choices
from cjlink.workflows.scale.clusters import Cluster
from cjlink.workflows.scale.curves import Curves
from cjlink.workflows.scale.display import Boundaries, Display
from cjlink.workflows.scale.exclusion import Exclusion
from cjlink.workflows.scale.inputs import ScaleInput
from cjlink.workflows.scale.part_fit import Found, PartFit, Unadjusted
from cjlink.workflows.scale.problems import Part
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.state import Update


def scale_parts(scale: Scale) -> dict[str, object]:
    return {
        "input": scale.input,
        "contract": scale.contract,
        "display": scale.display,
        "scale": scale,
    }


def open_scale(stored: Stored) -> Scale:
    return stored.get(
        "scale",
        Scale,
        input=stored.get("input", ScaleInput),
        contract=stored.get("contract", Contract),
        display=stored.get("display", Display),
        lineage=lineage_in(stored),
        wording=wording_in(stored),
        folder=stored.folder,
    )


def load_scale(folder: FolderPath) -> Scale:
    return as_scale(load_result(folder), folder)


def as_scale(result: Result, folder: FolderPath) -> Scale:
    """Another kind is refused, with the command that makes a scale of its rows."""
    if not isinstance(result, Scale):
        mend = f"Make one from its judgements with `cjlink scale {folder} --out NEW`."
        raise InputError(f"It holds a stored {result.kind}, and a scale is needed.", mend, folder)
    return result


def save_boundaries(folder: FolderPath, from_set: str, to_set: str, marks: Sequence[float]) -> None:
    """Keep these marks as those that the folder's page and tables carry to the other sets."""
    with writing(folder, Scale.kind) as writer:
        scale = load_scale(folder)
        display = evolve(scale.display, boundaries=Boundaries(from_set, to_set, tuple(marks)))
        save_result(evolve(scale, display=display), writer)


record(Scale, "choices stamp fits exclusions history")
record(Display, "unit boundaries")
record(Choices, "method origin clusters top_response by covariate nested adjust seed")
record(Adjustment, "name first second")
record(Traits, "group covariate nest")
record(Curves, "sets mean covariance")
record(Unadjusted, "items ranks sets")
record(Boundaries, "from_set to_set marks")
record(Update, "judgements items choices evidence_digest conclusions")
record(PartFit, "part found diagnostics failure_code failure_message")
record(Part, "number items sets set_of judges clusters rows traits follows_ids")
record(Cluster, "name levels left_out")
record(ScaleRows, "a b judge ordered clusters lopsided differences margin share count repeat")
record(Found, "fit ranks reliability judges curves unadjusted")
record(
    ScaleFit,
    """items sets groups expected adjustments nest_sd centred_sd differences items_from_judges
    sharpness caution side_bias constants doubtful state""",
)
record(Contrasts, "estimate from_judges")
record(
    Exclusion,
    "part judges judgements differences items_lost typical_move largest_move largest_rank_move",
)
