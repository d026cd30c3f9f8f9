"""A session as tables for people and as JSON for programs."""

from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict

from cjlink.kernel.digests import digest_evidence, named_fields
from cjlink.workflows.link.checks import check_session
from cjlink.workflows.link.ledger import EarlierLink
from cjlink.workflows.link.link import Link, descending_ranks
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.stopping import assess_stopping
from cjlink.workflows.link.win_chance import link_win_chances
from cjlink.workflows.reading import soft_judgements


def session_tables(session: LinkSession) -> dict[str, pd.DataFrame]:
    contract = session.run.contract
    offsets = session.offsets.assign(contract=contract.name, contract_status=contract.status)
    offsets.loc[offsets["status"] != "linked", offsets.filter(regex="^delta_|^own_").columns] = (
        np.nan
    )
    unjudged = set(session.run.selection.unjudged())
    tables = {
        "offsets.csv": offsets,
        "items.csv": pd.concat([_items(x, unjudged) for x in session.links], ignore_index=True),
        "judges.csv": check_session(session).judges,
    }
    if pairs := compared_links(session):
        tables["changes.csv"] = pd.concat([item_changes(*pair) for pair in pairs])
    return tables


def _items(link: Link, unjudged: set[tuple[str, str]]) -> pd.DataFrame:
    table = link.items.drop(columns="theta_link_eap")
    table["rank_link"] = table["rank_link"] if link.status == "linked" else np.nan
    return _labelled(table.assign(unjudged=[key in unjudged for key in link.item_keys]), link)


def _labelled(table: pd.DataFrame, link: Link) -> pd.DataFrame:
    front = {"spoke_id": link.spoke_id, "estimator": link.estimator, "status": link.status}
    return table.assign(**front)[[*front, *table.columns]]


def compared_links(session: LinkSession) -> list[tuple[EarlierLink, Link]]:
    """For a reanalysis, each link beside its parent's: by the same estimator, if that had one."""
    earlier = session.ledger.parent.links if session.ledger.parent else ()
    pairs: list[tuple[EarlierLink, Link]] = []
    for link in session.links:
        of_spoke = [before for before in earlier if before.spoke_id == link.spoke_id]
        alike = [before for before in of_spoke if before.estimator == link.estimator]
        alike += [before for before in of_spoke if before.plugin == link.provenance.plugin]
        pairs += [(before, link) for before in (alike or of_spoke)[:1]]
    return pairs


def item_changes(before: EarlierLink, link: Link) -> pd.DataFrame:
    table = link.items[["set_id", "item_id"]].assign(
        estimator_before=before.estimator,
        theta_before=before.means,
        theta_after=link.locations.mean,
        rank_before=descending_ranks(before.means) if before.status == "linked" else np.nan,
        rank_after=descending_ranks(link.locations.mean) if link.status == "linked" else np.nan,
    )
    return _labelled(table, link)


def session_json(session: LinkSession) -> dict[str, Any]:
    run, ledger, parent = session.run, session.ledger, session.ledger.parent
    return {
        "contract": run.contract.stamp,
        "judge": run.judge,
        "hub_id": run.input.hub,
        "evidence": {
            "digest": digest_evidence(run.given.evidence),
            "reading": run.input.evidence.reading,
            "fates": ledger.fates,
            "soft_judgements": soft_judgements(run.input.evidence.rows),
            "unjudged": run.selection.unjudged(),
        },
        "phase_a": {
            "shape_sd": {set_id: scores.shape_sd for set_id, scores in run.phase_a.sets.items()},
            "runs": [_without_arrays(asdict(fitted)) for fitted in run.phase_a.runs],
        },
        "links": [_link_json(session, link) for link in session.links],
        "checks": check_session(session),
        "statuses": ledger.statuses,
        "history": ledger.history,
        **probes_json(session),
        "parent": parent and _without_arrays(asdict(parent)),
    }


def probes_json(session: LinkSession) -> dict[str, Any]:
    ledger = session.ledger
    held = () if ledger.probes is None else ledger.probes.groupby("outcome")["count"].sum().items()
    return {
        "probes": ledger.probe_scores,
        "probe_readings": ledger.probe_readings,
        "probe_outcomes": dict(held),
    }


def _link_json(session: LinkSession, link: Link) -> dict[str, Any]:
    diagnostics = asdict(link.diagnostics, recurse=False)
    details = _without_arrays(diagnostics.pop("details"))
    return {
        **named_fields(link, "spoke_id estimator estimator_id estimator_version status offset"),
        **named_fields(link, "own_offset interval_scope joint"),
        "constants": link.constants.keywords() if link.constants else None,
        "win_chance": dict(zip(("lower", "mean", "upper"), link_win_chances(link), strict=True)),
        "items": link.items.drop(columns="theta_link_eap"),
        "diagnostics": details | diagnostics | {"warning_code": link.diagnostics.warning_code},
        "provenance": link.provenance,
        "stopping": assess_stopping(session, link),
    }


def _without_arrays(node: Any) -> Any:
    if isinstance(node, dict):
        return {k: _without_arrays(v) for k, v in node.items() if not isinstance(v, np.ndarray)}
    return [_without_arrays(entry) for entry in node] if isinstance(node, list | tuple) else node
