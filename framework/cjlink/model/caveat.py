"""The record of a warning."""

from collections.abc import Iterable, Mapping

from attrs import field, frozen

from cjlink.model.personal import Text, with_names


def _as_tuples(concerns: Mapping[str, Iterable[object]]) -> dict[str, tuple[str, ...]]:
    return {kind: tuple(map(str, names)) for kind, names in concerns.items()}


@frozen
class Caveat:
    """A warning: something that a reader must know before relying on a result.

    Attributes
    ----------
    code : str
        A short name for programs, such as `unit_from_prior`.
    message : str
        What is wrong and what to do, in full sentences.
    concerns : dict of tuple of str
        What it is about, by kind, as in `{"sets": ("2025",)}`. The usual kinds are `parts`,
        `sets`, `items`, `judges`, `files` and `estimators`. It is empty for the result as a whole.
    """

    code: str
    text: Text
    concerns: dict[str, tuple[str, ...]] = field(factory=dict, converter=_as_tuples, hash=False)

    @property
    def message(self) -> str:
        return with_names(self.text)
