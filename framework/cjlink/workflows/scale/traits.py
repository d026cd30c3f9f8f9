"""From the columns that --by, --covariate and --nested name, to the items' traits."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.evidence.item_columns import heading_among
from cjlink.evidence.item_tables import SET_HEADINGS
from cjlink.evidence.spelling import both, twins
from cjlink.evidence.table import MISSING, number
from cjlink.model import Floats, Ints, Traits
from cjlink.model.columns import Texts, coded, each
from cjlink.workflows.scale.choices import NONE, Choices
from cjlink.workflows.scale.inputs import ScaleInput
from cjlink.workflows.scale.keys import ScaleSection

_TERMS = {"by": "groups", "covariate": "slopes", "nested": "nests", "adjust": "adjustments"}


def with_headings(choices: Choices, given: ScaleInput) -> Choices:
    """With each of the items' columns named as its table heads it."""
    headings, found = list(given.item_columns.columns), dict[str, str]()
    for option, name in choices.columns.items():
        if (heading := "" if name == NONE else heading_among(name, headings)) is None:
            mend = nearest(name, headings) if headings else "Give a table that has it, as --items."
            if heading_among(name, SET_HEADINGS):
                mend = "The model has the sets already, so leave the option out."
            raise InputError(f"--{option} names {name!r}, which is no column of the items.", mend)
        if heading and heading in found.values():
            raise InputError(f"The column {heading!r} is named twice.", "Give it to one option.")
        found[option] = heading
    return evolve(choices, **found)  # type: ignore[arg-type]


def refuse_switched_off(choices: Choices, section: ScaleSection) -> None:
    for option, term in _TERMS.items():
        if getattr(choices, option) and not getattr(section.terms, term):
            cause = f"--{option} asks for {term}, and the contract has switched them off."
            raise InputError(cause, f"Leave it out, or add --set scale.terms.{term}=true.")


def values_of(given: ScaleInput, heading: str) -> Texts:
    """Each item's value, with every spelling of a missing one as "". "None" may name a group."""
    cells = given.item_columns[heading].to_numpy(object)
    return each(lambda text: "" if text.casefold() in MISSING - {NONE} else text, cells)


def traits_of(given: ScaleInput, choices: Choices) -> Traits:
    group = _numbered(given, choices.by) if choices.by else None
    nest = _numbered(given, choices.nested) if choices.nested else None
    if nest is not None:
        if np.bincount(nest[nest >= 0]).max() == 1:
            cause = f"No two items of a set share a value of {choices.nested!r}, so none is nested."
            raise InputError(cause, "Leave out --nested.")
        nest = np.where(nest < 0, nest.max() + np.cumsum(nest < 0), nest)
    return Traits(group, _marks(given, choices.covariate) if choices.covariate else None, nest)


def _filled(given: ScaleInput, heading: str) -> Texts:
    if not (values := values_of(given, heading)).any():
        raise InputError(f"No item has a value for {heading!r}.", "Fill it in, in --items.")
    return values


def _numbered(given: ScaleInput, heading: str) -> Ints:
    """A number for each value within each set, and −1 for a blank."""
    values = _filled(given, heading)
    level, names = pd.factorize(values, sort=True)
    for one, other in twins(names):
        cause = f"In {heading!r}, {both(one, other)} look like one value spelt in two ways."
        raise InputError(cause, "Spell them alike in --items, or else rename one.")
    set_of = pd.factorize(given.evidence.items["set_id"].to_numpy(object))[0]
    return np.where(values == "", -1, coded(set_of, level))


def _marks(given: ScaleInput, heading: str) -> Floats:
    values = _filled(given, heading)
    marks: Floats = each(number, values, float)
    if (bad := ~np.isfinite(marks) & (values != "")).any():
        item = given.evidence.items["item_id"].iloc[bad.argmax()]
        cause = f"The {heading!r} of the item {item!r} is {values[bad][0]!r}, which is no number."
        raise InputError(cause, "Correct it in --items, or leave it blank.")
    return marks
