"""The user's own words for a result. A folder remembers them, and they change no figure."""

from typing import Self

from attrs import frozen

from cjlink.options import TEXT, Options, option

PAGE_GROUP = "The summary and the page"


@frozen
class Wording(Options):
    """What was not given is None."""

    title: str | None = option(
        TEXT, "A heading for the summary and the page. A folder remembers it.", group=PAGE_GROUP
    )
    higher: str | None = option(
        TEXT,
        "The word for an item that is chosen more often, such as harder. A folder remembers it.",
        group=PAGE_GROUP,
    )

    @property
    def word(self) -> str:
        return self.higher or "higher"

    def over(self, earlier: Self) -> Self:
        """With the earlier words wherever these are not given."""
        return earlier.with_given(self.keywords())
