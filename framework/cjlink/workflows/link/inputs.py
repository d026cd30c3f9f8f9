"""The validated input of a link: evidence, a hub, its spokes, and any Phase A that is brought."""

from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from cjlink.errors import some
from cjlink.evidence.sets import as_items, item_ends, item_frame
from cjlink.model import Floats, Mask
from cjlink.model.evidence import Evidence
from cjlink.model.personal import Text
from cjlink.workflows.link.link import APART
from cjlink.workflows.link.options import InputOptions
from cjlink.workflows.link.reference import FrozenHub


@frozen(eq=False, repr=False, kw_only=True)
class LinkInput:
    """Evidence that can be linked. Make one with `prepare_link_input`.

    Attributes
    ----------
    evidence : Evidence
        The judgements and their items, those of a reference included.
    hub : str
        The set whose scale is kept.
    spokes : tuple of str
        The sets to be linked to the hub, sorted.
    points, draws : dict of ndarray
        The scores and draws that were brought, by set, in the order of its item IDs.
    reference : FrozenHub or None
        The reference that is the hub, if one was given.
    options : InputOptions
        Those that it was prepared with. Of a table they keep only the name.
    inherited : dict
        What it took over from a session or a reference, in words. It is not stored.
    """

    evidence: Evidence
    hub: str
    spokes: tuple[str, ...]
    points: dict[str, Floats] = field(factory=dict)
    draws: dict[str, Floats] = field(factory=dict)
    reference: FrozenHub | None = None
    options: InputOptions = field(factory=InputOptions)
    inherited: dict[str, Text] = field(factory=dict)

    @property
    def linked_sets(self) -> list[str]:
        return [self.hub, *self.spokes]

    def with_apart(self, apart: Mask | None) -> Self:
        """With these items of each set in a spoke of their own. A row keeps its identity."""
        if apart is None or not apart.any():
            return self
        rows, items = self.evidence.rows, self.evidence.items
        set_of = items["set_id"].to_numpy(object)
        home = np.where(apart, set_of + APART, set_of)
        a, b = item_ends(rows, as_items(items))
        rows = rows.assign(
            A_set=pd.Series(home[a], rows.index, object),
            B_set=pd.Series(home[b], rows.index, object),
        )

        def split(brought: dict[str, Floats]) -> dict[str, Floats]:
            by_home: dict[str, Floats] = {}
            for set_id, values in brought.items():
                homes = home[set_of == set_id]
                by_home |= {name: values[..., homes == name] for name in sorted(set(homes))}
            return by_home

        items = item_frame(zip(home, items["item_id"], strict=True))
        return evolve(
            self,
            evidence=self.evidence.with_rows(rows, items),
            spokes=tuple(sorted({*self.spokes, *home[apart]})),
            points=split(self.points),
            draws=split(self.draws),
        )

    def __repr__(self) -> str:
        return f"<LinkInput: hub {self.hub!r}, spokes {some(self.spokes)}, {self.evidence!r}>"
