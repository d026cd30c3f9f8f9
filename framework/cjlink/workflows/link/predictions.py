"""Predictions from every link of a session."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import Source, read_pairs
from cjlink.evidence.reader import file_of
from cjlink.workflows.link.predict import pairs_in
from cjlink.workflows.link.result import win_probabilities
from cjlink.workflows.link.session import LinkSession


def predict_session(
    session: LinkSession,
    pairs: Source,
    *,
    estimators: Sequence[str] = (),
    encoding: str | None = None,
) -> pd.DataFrame:
    """A row for each pair and each link that holds it. A pair within the hub is in every link."""
    table = read_pairs(pairs, session.run.input.evidence.items, encoding=encoding)
    table = table.reset_index(drop=True)
    crossing, answers = (table["A_set"] != table["B_set"]).to_numpy(), []
    for spoke in session.run.input.spokes:
        for link in (session.link(spoke, label) for label in estimators or session.run.estimators):
            inside, held = pairs_in(link, table)
            if inside.any():
                answers.append(
                    table[inside].assign(
                        spoke_id=spoke,
                        estimator=link.estimator,
                        status=np.where(crossing[inside], link.status, "within a set"),
                        p_A_wins=win_probabilities(link, held),
                    )
                )
    if len(lost := table.drop(index=[i for answer in answers for i in answer.index])):
        first = lost.iloc[0]
        raise InputError(
            f"No link holds both {first['A_item']!r} of {first['A_set']!r} and "
            f"{first['B_item']!r} of {first['B_set']!r} ({len(lost):,} such pairs).",
            "Each spoke is fitted apart: remove these pairs, or link with one of the sets as hub.",
            file_of(pairs),
        )
    return pd.concat(answers).sort_index(kind="stable").reset_index(drop=True)
