"""Whether the hub that a link really used is its reference."""

import numpy as np
from attrs import evolve

from cjlink.evidence.row_forms import within
from cjlink.kernel.digests import digest_rows
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkResult, plugin_of


def departures(link: LinkResult, hub: FrozenHub) -> list[str]:
    """Where what the link was given differs from the reference, whatever digest it asserts."""
    # A copy has nothing cached, so every digest below is of the data as they are now.
    run, digests = evolve(link.continuation), link.provenance.digests
    own = (hub.set_id, hub.item_ids)
    given = (run.input.hub, run.input.evidence.item_ids(hub.set_id))
    if not own == given == (link.hub_id, list(link.hub_items)):
        return ["item mapping"]
    needs, rows = plugin_of(link).needs, run.input.evidence.rows
    draws = run.scores(hub.set_id, "draws")
    same = {
        "points": np.array_equal(run.scores(hub.set_id, "points"), hub.scores.points),
        "draws": draws is hub.scores.draws or np.array_equal(draws, np.asarray(hub.scores.draws)),
        "rows": digest_rows(rows[within(rows, hub.set_id)]) == digest_rows(hub.evidence.rows),
        "judge": run.phase_a.judge == hub.phase_a.judge
        and link.judge == run.judge.fixed
        and digests.get("judge") == run.judge.digest,
    }
    same[needs] &= digests.get("hub") == run.payload_digest(hub.set_id, needs)
    changed = [name for name, holds in same.items() if not holds]
    return changed or ["digest"] * (digests.get("reference") != hub.digest)
