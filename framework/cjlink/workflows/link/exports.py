"""A session as tables for people and as JSON for programs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from attrs import asdict

from cjlink.evidence.sets import Item
from cjlink.kernel.digests import digest_evidence, named_fields
from cjlink.model import Floats
from cjlink.workflows.link.checks import LinkFigures
from cjlink.workflows.link.history import Outcome
from cjlink.workflows.link.link import Link, descending_ranks
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.reading import soft_judgements


def session_tables(session: LinkSession) -> dict[str, pd.DataFrame]:
    contract = session.run.contract
    offsets = session.offsets.assign(contract=contract.name, contract_status=contract.status)
    figures = offsets.filter(regex="^delta_|^own_").columns
    offsets.loc[offsets["status"] != "linked", figures] = np.nan
    unjudged = set(session.run.selection.unjudged())
    tables = {
        "offsets.csv": offsets,
        "items.csv": pd.concat([_items(x, unjudged) for x in session.links], ignore_index=True),
        "judges.csv": session.checks.judging.judges,
    }
    if changes := [each.items for each in compared_links(session)]:
        tables["changes.csv"] = pd.concat(changes)
    return tables


def _items(link: Link, unjudged: set[Item]) -> pd.DataFrame:
    table = link.items.drop(columns="theta_link_eap")
    if link.status != "linked":
        table["rank_link"] = np.nan
    return _labelled(table.assign(unjudged=[key in unjudged for key in link.item_keys]), link)


def _labelled(table: pd.DataFrame, link: Link) -> pd.DataFrame:
    front = {"spoke_id": link.spoke_id, "estimator": link.estimator, "status": link.status}
    return table.assign(**front)[[*front, *table.columns]]


class ComparedLink(NamedTuple):
    """A link of a reanalysis, beside what the analysis before found of its spoke."""

    link: Link
    before: Outcome
    means_before: Floats

    @property
    def items(self) -> pd.DataFrame:
        link, before = self.link, self.before
        means = link.locations.mean
        was_linked, is_linked = before.status == "linked", link.status == "linked"
        table = link.items[["set_id", "item_id"]].assign(
            estimator_before=before.estimator,
            theta_before=self.means_before,
            theta_after=means,
            rank_before=descending_ranks(self.means_before) if was_linked else np.nan,
            rank_after=descending_ranks(means) if is_linked else np.nan,
        )
        return _labelled(table, link)


def compared_links(session: LinkSession) -> Iterator[ComparedLink]:
    """Each link is set beside one by the same estimator, if the analysis before had one."""
    parent = session.ledger.parent
    if parent is None:
        return
    earlier = list(zip(session.earlier_links, parent.item_means, strict=False))
    for link in session.links:
        of_spoke = [ComparedLink(link, x, means) for x, means in earlier]
        of_spoke = [each for each in of_spoke if each.before.spoke_id == link.spoke_id]
        same_label = [each for each in of_spoke if each.before.estimator == link.estimator]
        same_plugin = [each for each in of_spoke if each.before.plugin == link.provenance.plugin]
        yield from [*same_label, *same_plugin, *of_spoke][:1]


def session_json(session: LinkSession) -> dict[str, Any]:
    run, checks = session.run, session.checks
    return {
        "contract": run.contract.stamp,
        "judge": run.judge,
        "hub_id": run.input.hub,
        "evidence": {
            "digest": digest_evidence(run.given.evidence),
            "reading": run.input.evidence.reading,
            "fates": session.ledger.fates,
            "soft_judgements": soft_judgements(run.input.evidence.rows),
            "unjudged": run.selection.unjudged(),
        },
        "phase_a": {
            "shape_sd": {set_id: scores.shape_sd for set_id, scores in run.phase_a.sets.items()},
            "runs": [_without_arrays(asdict(each, recurse=False)) for each in run.phase_a.runs],
        },
        "links": [_link_json(link, checks.of(link)) for link in session.links],
        "checks": named_fields(checks.judging, "sets judges extremes"),
        "statuses": session.ledger.statuses,
        "history": [
            named_fields(each, "spoke_id estimator cross_judgements offset fit_valid")
            for each in session.ledger.history
        ],
        **probes_json(session),
        "parent": _parent_json(session),
    }


def probes_json(session: LinkSession) -> dict[str, Any]:
    ledger, outcomes = session.ledger, {}
    if ledger.probes is not None:
        outcomes = ledger.probes.groupby("outcome")["count"].sum().to_dict()
    return {
        "probes": ledger.probe_scores,
        "probe_readings": ledger.probe_readings,
        "probe_outcomes": outcomes,
    }


def _parent_json(session: LinkSession) -> dict[str, Any] | None:
    parent, before = session.ledger.parent, session.earlier_analysis
    if parent is None or before is None:
        return None
    of_a_link = "spoke_id estimator plugin status offset"
    return {
        "manifest_digest": before.folder_digest,
        "contract": before.contract.stamp,
        **named_fields(parent, "changes phase_a judge"),
        "links": [named_fields(each, of_a_link) for each in session.earlier_links],
    }


def _link_json(link: Link, figures: LinkFigures) -> dict[str, Any]:
    diagnostics = asdict(link.diagnostics, recurse=False)
    details = _without_arrays(diagnostics.pop("details"))
    return {
        **named_fields(link, "spoke_id estimator estimator_id estimator_version status offset"),
        **named_fields(link, "own_offset interval_scope joint"),
        "constants": link.constants.keywords() if link.constants else None,
        "win_chance": dict(zip(("lower", "mean", "upper"), figures.win_chance, strict=True)),
        "items": link.items.drop(columns="theta_link_eap"),
        "diagnostics": details | diagnostics | {"warning_code": link.diagnostics.warning_code},
        "provenance": link.provenance,
        "stopping": figures.stopping,
    }


def _without_arrays(node: Any) -> Any:
    if isinstance(node, dict):
        return {k: _without_arrays(v) for k, v in node.items() if not isinstance(v, np.ndarray)}
    return [_without_arrays(entry) for entry in node] if isinstance(node, list | tuple) else node
