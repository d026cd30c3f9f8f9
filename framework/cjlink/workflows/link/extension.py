"""New evidence may extend a link's old evidence. Everything else must stay as it was."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence.identity import error_at, refuse_reexport
from cjlink.evidence.table import heading_key
from cjlink.kernel.contract import ContractSource
from cjlink.model import Workers
from cjlink.model.evidence import ROW_COLUMNS, Evidence, ReadingRecord
from cjlink.workflows.folders import load_contract
from cjlink.workflows.link.estimators import choose_estimators
from cjlink.workflows.link.hub_rows import one_way_round, within
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.run import LinkRun, start_run
from cjlink.workflows.link.selection import Selection

_AFRESH = "To start afresh, run `cjlink link` with a new --out folder."
_CONTENT = ["outcome", "y_A", "count", "judge", "ordered", "A_set", "A_item", "B_set", "B_item"]


def extended_run(
    old: LinkRun,
    new: LinkInput,
    estimators: Sequence[str] | None,
    contract: ContractSource,
    seed: int | None,
    workers: Workers,
) -> LinkRun:
    """The old run with the new rows after its own, or a refusal that says what changed."""
    _same_method(old, estimators, contract, seed)
    if new.hub != old.input.hub:
        raise InputError(f"The hub was {old.input.hub!r}, and is now {new.hub!r}.", _AFRESH)
    before, now = (given.reference and given.reference.digest for given in (old.input, new))
    if before != now:
        cause = "The reference is not the one that was used."
        raise InputError(cause, f"Give the same --reference. {_AFRESH}")
    rows, added = extended_rows(old.input.evidence.rows, new.evidence.rows)
    reading = continued_reading(old.input.evidence.reading, new.evidence.reading, added)
    closed = _closed_sets(old)
    _same_phase_a(old, new, added, closed)
    spokes = tuple(sorted({*old.input.spokes, *new.spokes} & set(new.evidence.sets)))
    merged = evolve(new, evidence=Evidence(rows, new.evidence.items, reading), spokes=spokes)
    # A set of which nothing was known is scored again, now that it may have rows or more items.
    kept = dict(old.phase_a.sets)
    for set_id in kept.keys() - closed:
        more_items = old.selection.item_ids[set_id] != merged.evidence.item_ids(set_id)
        if more_items or within(added, set_id).any():
            del kept[set_id]
    settled = evolve(old.phase_a, sets=kept)
    return start_run(merged, old.contract, old.estimators, old.seed, workers, settled)


def _same_method(
    old: LinkRun, estimators: Sequence[str] | None, contract: ContractSource, seed: int | None
) -> None:
    def refuse(what: str, option: str) -> InputError:
        mend = f"To see what that would give, run `cjlink reanalyse DIR {option} --out DIR2`."
        return InputError(f"{what}, which a continuation cannot change.", mend)

    asked = old.contract if contract is None else load_contract(contract)
    asked, labels = choose_estimators(asked, estimators or old.estimators)
    if set(labels) != set(old.estimators):
        options = " ".join(f"--estimator {label}" for label in labels)
        raise refuse(f"The estimators were {some(old.estimators)}", options)
    if asked.name != old.contract.name:
        raise refuse(f"The contract was {old.contract.name}", "--contract …")
    if changes := old.contract.changes_to(asked):
        raise refuse(f"The contract differs ({'; '.join(map(str, changes))})", "--set …")
    if seed not in (None, old.seed):
        raise refuse(f"The seed was {old.seed}", f"--seed {seed}")


def _comparable(rows: pd.DataFrame) -> pd.DataFrame:
    return one_way_round(rows).set_index("observation_id")[_CONTENT].fillna({"y_A": -1})


def extended_rows(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All the rows, the old ones first; and those that are new, or whose count has risen.

    Every old row must be in `new`, in any order, and otherwise unchanged.
    """
    known = new["observation_id"].isin(old["observation_id"])
    if len(missing := old[~old["observation_id"].isin(new["observation_id"])]):
        refuse_reexport(new[~known], missing, f"Export them with the columns they had. {_AFRESH}")
        first = missing.iloc[0]
        cause = (
            f"{len(missing):,} of the stored rows are missing or changed. The first was row "
            f"{first['row']} of {first['file']}: {first['A_item']!r} against {first['B_item']!r}."
        )
        mend = "Give every judgement so far, once, and with the ID that it had. Filter none out."
        raise InputError(cause, f"{mend} {_AFRESH}")
    now = _comparable(new[known])
    before = _comparable(old).loc[now.index]
    differs = (now != before).assign(count=now["count"] < before["count"])
    if len(changed := new[known][differs.any(axis=1).to_numpy()]):
        columns = differs.columns[differs.loc[changed["observation_id"].iloc[0]]]
        what = some(dict.fromkeys("items" if c.startswith(("A_", "B_")) else c for c in columns))
        cause = f"This row differs from the stored one in {what} ({len(changed):,} rows changed)."
        raise error_at(changed, 0, cause, f"Put it back as it was. {_AFRESH}")
    recounted = old.assign(count=now["count"].loc[old["observation_id"]].to_numpy())
    # The new values lead, since equal rows may have exchanged their IDs in a new export.
    again = new.set_index("observation_id").loc[old["observation_id"]].set_axis(old.index)
    for name in new.columns.drop(list(ROW_COLUMNS)):
        recounted[name] = again[name].where(again[name].notna(), old.get(name, np.nan))
    risen = new[known][(now["count"] > before["count"]).to_numpy()]
    return pd.concat([recounted, new[~known]], ignore_index=True), pd.concat([risen, new[~known]])


def continued_reading(old: ReadingRecord, new: ReadingRecord, added: pd.DataFrame) -> ReadingRecord:
    """The record of the new reading. No row may come in because a filter has been forgotten."""
    if len(theirs := added[added["judge"].isin(old.exclude_judges)]):
        judge = theirs["judge"].iloc[0]
        cause = f"This row is by {judge!r}, who was excluded before ({len(theirs):,} such rows)."
        raise error_at(theirs, 0, cause, f"Give --exclude-judge {judge!r} again. {_AFRESH}")
    chosen_by = set(map(heading_key, new.where))
    for heading, values in old.where.items() if len(added) else ():
        if heading_key(heading) not in chosen_by:
            options = " ".join(f"--where {f'{heading}={value}'!r}" for value in values)
            cause = f"The rows were chosen by {heading!r} before, and these are not."
            raise error_at(added, 0, cause, f"Give {options} again. {_AFRESH}")
    # An exclusion holds even through an export that lacks the judge.
    return evolve(new, exclude_judges=tuple(dict.fromkeys(old.exclude_judges + new.exclude_judges)))


def _closed_sets(old: LinkRun) -> set[str]:
    """The sets whose Phase A is part of some result: those with rows of their own, or linked."""
    with_rows = {s for s in old.selection.sets if old.selection.within([s]).any()}
    linked = {s for s in old.input.spokes if old.selection.cross([s]).any()}
    return {old.input.hub} | with_rows | linked


def _same_phase_a(old: LinkRun, new: LinkInput, added: pd.DataFrame, closed: set[str]) -> None:
    fresh = Selection(
        evolve(new, evidence=new.evidence.with_rows(added, new.evidence.items)), old.terms.evidence
    )
    if len(inside := added[fresh.within(closed)]):
        cause = f"New rows within a set would change Phase A ({len(inside):,}, such as this one)."
        raise error_at(inside, 0, cause, f"Only cross rows and new sets can be added. {_AFRESH}")
    for set_id in sorted(closed):
        if odd := set(old.selection.item_ids[set_id]) ^ set(fresh.item_ids.get(set_id, ())):
            cause = f"The items of {set_id!r} changed ({some(sorted(odd))}), and so would Phase A."
            raise InputError(cause, f"List every item with --items from the first run. {_AFRESH}")
        for what in ("points", "draws"):
            before, now = (getattr(given, what).get(set_id, ()) for given in (old.input, new))
            if not np.array_equal(before, now):
                mend = f"Give the same --{what} as before. {_AFRESH}"
                raise InputError(f"The {what} of {set_id!r} changed.", mend)
