"""`fit_scale`: read, fit each part, and store or update a folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence import Source, unknown_id
from cjlink.evidence.continuation import AFRESH, continued_reading, extended_rows
from cjlink.evidence.options import Values, texts
from cjlink.evidence.sets import as_items
from cjlink.kernel.contract import Contract, ContractSource, Overrides
from cjlink.kernel.digests import digest_evidence, digest_further, digest_texts
from cjlink.kernel.dispatch import plugin_for, stamp
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath
from cjlink.store.writer import writing_if
from cjlink.workflows.folders import load_contract, save_result
from cjlink.workflows.interface import Extent, Request
from cjlink.workflows.scale.adjustments import Adjust, adjustments_from, refuse_constant
from cjlink.workflows.scale.choices import Choices
from cjlink.workflows.scale.clusters import refuse_unknown_clusters
from cjlink.workflows.scale.display import Display
from cjlink.workflows.scale.exclusion import Exclusion, exclusions
from cjlink.workflows.scale.findings import scale_conclusions
from cjlink.workflows.scale.inputs import ScaleInput, in_sets, scale_input
from cjlink.workflows.scale.keys import chosen_method, method_path, scale_section
from cjlink.workflows.scale.part_fit import beside_unadjusted, fit_part
from cjlink.workflows.scale.problems import parts_of
from cjlink.workflows.scale.record import open_scale
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.state import Update
from cjlink.workflows.scale.traits import refuse_switched_off, traits_of, with_headings
from cjlink.workflows.verification import agreeing_builds
from cjlink.workflows.wording import Wording

ScaleSource = Source | Evidence | Scale


def fit_scale(
    source: ScaleSource | Sequence[ScaleSource],
    *,
    items: Source | None = None,
    origin: str | int | None = None,
    cluster: Values | None = None,
    by: str | None = None,
    covariate: str | None = None,
    nested: str | None = None,
    adjust: Adjust | None = None,
    top_response: int | None = None,
    method: str | None = None,
    title: str | None = None,
    higher: str | None = None,
    unit: str | Sequence[float] | None = None,
    out: FolderPath | None = None,
    contract: ContractSource = None,
    overrides: Overrides = (),
    seed: int | None = None,
    jobs: Jobs = 1,
    columns: Mapping[str, str] | None = None,
    outcomes: Mapping[str, Values] | None = None,
    where: Mapping[str, Values] | None = None,
    exclude_judges: Values | None = None,
    ordered: bool | None = None,
    distinct_files: bool = False,
    encoding: str | None = None,
) -> Scale:
    """Put every set on one scale, from every row, allowing for judges who differ.

    Parameters
    ----------
    source : path, DataFrame or Scale, or a sequence of them
        Files or tables of judgements, and result folders of any kind.
    items : path or DataFrame, optional
        A table of items. It may give each one's set, and its other columns join the result's.
    origin : str, optional
        The set whose mean is zero. By default, zero is the mean of a part's items.
    cluster : str or iterable of str, optional
        Columns, such as a topic, in whose groups of rows an item may show differently. They are
        added to those that cjlink finds itself, unless one of them is `"none"`.
    by : str, optional
        A column of `items`, such as the grade, that puts each set's items in groups.
    covariate : str, optional
        A column of `items` that holds numbers, such as the mark, with which quality may rise.
    nested : str, optional
        A column of `items`, such as the script, whose items have something in common.
    adjust : str, sequence of str or mapping, optional
        What to take out of the judgements, each as a name with the columns for a row's first item
        and its second: `"length=length_1,length_2"`, or `{"length": ["length_1", "length_2"]}`.
        For this and the three above, `"none"` takes away what a folder remembers.
    top_response : int, optional
        The highest graded response that a judge could give. By default, the highest that any did.
    method : str, optional
        `"EP"`, `"MCMC"`, or a plugin's `id@version`. By default, the contract's.
    title : str, optional
        A heading for the summary and the page.
    higher : str, optional
        The word for an item that is chosen more often, such as `"harder"`.
    unit : str or pair of float, optional
        `"logit"`, `"elo"`, or the mean and SD to give the origin's items.
    out : path, optional
        A folder for the result. If it holds a scale, that is updated: the sources must hold all its
        rows. Any of the options above that is not given stays as it was, as do its exclusions.
    contract : Contract, str or path, optional
        By default, `standard@2`.
    overrides : mapping or iterable of str, optional
        Values to change in the contract, by dotted key or as `key=value`.
    seed : int, optional
        For anything random. The default is fixed.
    jobs : int, default 1
        The number of processes for a sampler's chains.
    columns, outcomes, where, exclude_judges, ordered, distinct_files, encoding : optional
        As in `read_judgements`.

    Returns
    -------
    Scale
        A part whose fit failed has no figures, and makes `all_valid` false.

    Raises
    ------
    InputError
        If the input or an option is refused, or the contract has no `scale` section.

    Examples
    --------
    >>> games = pd.DataFrame({"winner": ["p", "p", "q"], "loser": ["q", "r", "r"]})
    >>> fit_scale(games).items["item_id"].tolist()
    ['p', 'q', 'r']
    """
    several = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    sources = [each.input if isinstance(each, Scale) else each for each in several]
    reading: dict[str, Any] = {
        "columns": columns,
        "outcomes": outcomes,
        "where": where,
        "ordered": ordered,
    }
    reading |= {"exclude_judges": exclude_judges, "distinct_files": distinct_files}
    reading |= {"encoding": encoding}
    with writing_if(out, Scale.kind) as writer, Workers.of(jobs) as workers:
        old = open_scale(writer.previous) if writer and writer.previous else None
        display = _given(old.display if old else Display(), unit=unit)
        terms = load_contract(old.contract if old and contract is None else contract, overrides)
        terms, label = chosen_method(terms, method or (old.choices.method if old else None))
        choices = _given(
            old.choices if old else Choices(method=label),
            method=label,
            origin=next(iter(texts(origin)), None),
            clusters=texts(cluster) or None,
            by=by,
            covariate=covariate,
            nested=nested,
            adjust=adjustments_from(adjust),
            top_response=top_response,
            seed=seed,
        )
        if old:
            _refuse_other_contract(old.contract, terms)
        given = scale_input(sources, items, choices, reading, old.input if old else None)
        choices = with_headings(choices, given)
        if old:
            scale = _updated(old, given, choices, workers)
        else:
            scale = fitted_scale(given, terms, choices, workers)
        return save_result(
            evolve(scale, display=display, wording=Wording(title, higher)).in_unit(None), writer
        )


def _given(options: Any, **values: object) -> Any:
    return evolve(options, **{name: value for name, value in values.items() if value is not None})


def fitted_scale(
    given: ScaleInput, contract: Contract, choices: Choices, workers: Workers
) -> Scale:
    evidence, section = given.evidence, scale_section(contract)
    plugin = plugin_for(contract, method_path(choices.method))[0]
    refuse_unknown_clusters(evidence.rows, choices.clusters, section)
    refuse_switched_off(choices, section)
    traits = traits_of(given, choices)
    parts = list(parts_of(evidence, choices, section, traits))
    refuse_constant(choices.adjust, [part.rows.differences for part, _ in parts])
    sets = [name for name in dict.fromkeys(x for part, _ in parts for x in part.sets) if name]
    if choices.origin is not None and choices.origin not in sets:
        mend = f"Use {some(sets)}." if sets else "No sets are named: give them with --items."
        raise unknown_id(choices.origin, sets, "the judged sets", mend, what="origin")
    fits, without = [], list[Exclusion]()
    for part, rows in parts:
        fits.append(fit_part(part, rows, contract, choices, workers))
        without += exclusions(fits[-1], rows, evidence.items, contract, choices, workers)
        workers.progress("Fitting the parts", len(fits), len(parts))
    if choices.adjust:
        plain = evolve(choices, adjust=())
        fits = [
            beside_unadjusted(fitted, fit_part(part, rows, contract, plain, workers))
            for fitted, (part, rows) in zip(
                fits, parts_of(evidence, plain, section, traits), strict=True
            )
        ]
    digests = _digests(given, choices)
    scale = Scale(
        input=given,
        contract=contract,
        choices=choices,
        stamp=stamp(contract, plugin, digests, choices.seed),
        fits=tuple(fits),
        exclusions=tuple(without),
    )
    sizes = scale.rows["judgements"], len(evidence.items)
    return evolve(
        scale, history=(Update(*sizes, choices, digests["evidence"], scale_conclusions(scale)),)
    )


def _digests(given: ScaleInput, choices: Choices) -> dict[str, str]:
    digests = {"evidence": digest_evidence(given.evidence)}
    if columns := [given.item_columns[heading] for heading in choices.columns.values()]:
        digests["traits"] = digest_texts(*columns)
    return digests


def _refuse_other_contract(stored: Contract, asked: Contract) -> None:
    changes = "; ".join(map(str, stored.changes_to(asked)))
    if changes := f"it was {stored.name}" if stored.name != asked.name else changes:
        raise InputError(
            f"The contract differs from the folder's ({changes}), which an update cannot change.",
            "To see what it would give, run `cjlink reanalyse` on the folder, or use a new --out.",
        )


def _updated(old: Scale, given: ScaleInput, choices: Choices, workers: Workers) -> Scale:
    """A fit to the fuller export, which must hold every row that the folder has."""
    now = given.evidence
    before = in_sets(old.input.evidence, [item for item in as_items(now.items) if item[0]])
    if len(barred := before.rows["judge"][before.rows["judge"].isin(now.reading.exclude_judges)]):
        cause = (
            f"The folder holds rows by {some(barred.unique())}, which an update cannot take away."
        )
        raise InputError(cause, f"Give the folder as the source instead. {AFRESH}")
    ids = set(now.items["item_id"])
    for set_id, item in sorted(set(as_items(before.items)) - set(as_items(now.items))):
        if item in ids:
            raise InputError(
                f"The item {item!r} was in the set {set_id!r}, and is not now.", AFRESH
            )
    rows, added = extended_rows(before.rows, now.rows)
    evidence = Evidence(rows, now.items, continued_reading(before.reading, now.reading, added))
    given = ScaleInput(evidence, given.item_columns)
    same = _digests(given, choices) == old.stamp.digests and choices == old.choices
    same &= now.reading.ordered == before.reading.ordered
    if same and old.all_valid and digest_further(evidence) == old.input.evidence.further_digests:
        return evolve(old, input=given)
    builds = (*old.builds, *agreeing_builds(old, workers))
    scale = fitted_scale(given, old.contract, choices, workers)
    # The analyses behind a reanalysis stay on record, but no longer concern the same evidence.
    analyses = tuple(evolve(each, conclusions=()) for each in old.lineage.analyses)
    lineage = evolve(old.lineage, analyses=analyses, builds=builds)
    return evolve(scale, history=(*old.history, *scale.history), lineage=lineage)


def refitted_scale(scale: Scale, extent: Extent, workers: Workers) -> Scale:
    """A sample is the smallest part."""
    if scale.stamp.plugin not in extent.plugins:
        return scale
    if extent.depth != "sample":
        return fitted_scale(scale.input, scale.contract, scale.choices, workers)
    section = scale_section(scale.contract)
    traits = traits_of(scale.input, scale.choices)
    *_, (part, rows) = parts_of(scale.input.evidence, scale.choices, section, traits)
    refit = fit_part(part, rows, scale.contract, scale.choices, workers)
    return evolve(scale, fits=(*scale.fits[:-1], refit))


def rebuilt_scale(scale: Scale, request: Request, workers: Workers) -> Scale:
    if len(request.estimators) > 1:
        raise InputError("A scale is fitted by one method.", "Name one, such as MCMC.")
    asked = next(iter(request.estimators), None)
    section, stored = scale_section(request.contract), scale.choices.method
    # A run that took the contract's method takes that of the other contract.
    if asked is None and stored != scale_section(scale.contract).method:
        asked = stored if stored in section.methods else scale.stamp.plugin
    contract, method = chosen_method(request.contract, asked)
    choices = _given(scale.choices, method=method, seed=request.seed)
    return evolve(fitted_scale(scale.input, contract, choices, workers), display=scale.display)
