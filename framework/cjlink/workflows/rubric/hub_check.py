"""What a reference's digest binds, and the checks that name any part that has changed."""

from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, evolve

from cjlink.errors import CheckError, InputError
from cjlink.kernel.digests import digest, digest_arrays, digest_rows, digest_texts
from cjlink.store.codec import plain
from cjlink.workflows.link.hub_rows import one_way_round
from cjlink.workflows.link.link import global_item_id
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkResult, plugin_of

NO_EVIDENCE = "This fit recorded no evidence, so it cannot be a reference."
FROM_JUDGEMENTS = "Give the hub's judgements, from which cjlink fits the scores itself."


def part_digests(hub: FrozenHub) -> dict[str, str]:
    """Of the parts as they are now."""
    scores, ids = hub.scores, hub.item_ids
    return {
        "items": digest_texts(ids, [global_item_id(hub.set_id, item) for item in ids]),
        "points": digest_arrays(scores.points),
        "SDs": digest_arrays(scores.sd),
        "draws": digest_arrays([] if scores.draws is None else scores.draws),
        "rows": digest([digest_rows(one_way_round(hub.evidence.rows)), scores.observations]),
        "judge": digest(asdict(hub.phase_a.judge)),
        "trait": digest(hub.trait),
        "orientation": digest(hub.orientation),
        "priors and settings": digest([hub.contract.digest, asdict(scores.shape_sd)]),
        "calibration": _calibration_digest(hub),
    }


def _calibration_digest(hub: FrozenHub) -> str:
    rubric = hub.rubric
    return digest(plain([rubric.levels, rubric.hub_mean, rubric.labelled, rubric.calibrations]))


def sealed(hub: FrozenHub) -> FrozenHub:
    digests = part_digests(hub)
    return evolve(hub, digests=digests, digest=digest(digests))


def changed_parts(hub: FrozenHub) -> list[str]:
    changed = [name for name, now in part_digests(hub).items() if hub.digests.get(name) != now]
    return changed or ["digest"] * (digest(hub.digests) != hub.digest)


def check_reference(hub: FrozenHub) -> None:
    if not hub.phase_a.runs or hub.evidence.rows.empty:
        raise InputError(NO_EVIDENCE, FROM_JUDGEMENTS)
    if changed := changed_parts(hub):
        cause = f"The reference has changed since it was frozen, in its {', '.join(changed)}."
        raise CheckError(cause, "Use it as `cjlink rubric fit` made it.")


def check_link(link: LinkResult, hub: FrozenHub) -> None:
    """Compare what the link was really given with the reference, whatever digest it asserts."""
    if changed := _departures(link, hub):
        cause = f"The link's hub differs from the reference in its {', '.join(changed)}."
        raise CheckError(cause, "Link again, with --reference and the reference unchanged.")


def _departures(link: LinkResult, hub: FrozenHub) -> list[str]:
    # A copy has nothing cached, so every digest below is of the data as they are now.
    run, digests = evolve(link.continuation), link.provenance.digests
    own = (hub.set_id, hub.item_ids)
    given = (run.input.hub, run.input.evidence.item_ids(hub.set_id))
    if not own == given == (link.hub_id, list(link.hub_items)):
        return ["item mapping"]
    needs, rows = plugin_of(link).needs, run.input.evidence.rows
    same = {
        "points": np.array_equal(run.scores(hub.set_id, "points"), hub.scores.points),
        "draws": _same_draws(run.scores(hub.set_id, "draws"), hub.scores.draws),
        "rows": digest_rows(_within(rows, hub.set_id)) == digest_rows(hub.evidence.rows),
        "judge": run.phase_a.judge == hub.phase_a.judge
        and link.judge == run.judge.fixed
        and digests.get("judge") == digest(asdict(run.judge)),
    }
    same[needs] &= digests.get("hub") == run.payload_digest(hub.set_id, needs)
    changed = [name for name, holds in same.items() if not holds]
    return changed or ["digest"] * (digests.get("reference") != hub.digest)


def _same_draws(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other)


def _within(rows: pd.DataFrame, set_id: str) -> pd.DataFrame:
    return rows[(rows["A_set"] == set_id) & (rows["B_set"] == set_id)]
