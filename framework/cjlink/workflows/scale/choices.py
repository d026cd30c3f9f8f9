"""What a run of `scale` chooses beside its contract."""

from attrs import frozen

from cjlink.model.stamp import DEFAULT_SEED

NONE = "none"
"""As the value of an option, it takes away what a folder remembers."""


@frozen
class Adjustment:
    """Something such as length, with the headings of its values for a row's two items."""

    name: str
    first: str
    second: str

    def __str__(self) -> str:
        return f"{self.name}={self.first},{self.second}"


@frozen(kw_only=True)
class Choices:
    """`clusters` are those that were asked for, and `top_response` is the highest possible one.

    `by`, `covariate` and `nested` are headings of the items' columns, or "".
    """

    method: str
    origin: str | None = None
    clusters: tuple[str, ...] = ()
    top_response: int | None = None
    by: str = ""
    covariate: str = ""
    nested: str = ""
    adjust: tuple[Adjustment, ...] = ()
    seed: int = DEFAULT_SEED

    @property
    def columns(self) -> dict[str, str]:
        """The items' columns that the model holds, by the name of the option."""
        named = {"by": self.by, "covariate": self.covariate, "nested": self.nested}
        return {option: heading for option, heading in named.items() if heading}

    @property
    def options(self) -> list[str]:
        """Those that shape the model, as they would be typed."""
        pairs = [*(("cluster", x) for x in self.clusters), *self.columns.items()]
        return [f"--{name} {x}" for name, x in (*pairs, *(("adjust", x) for x in self.adjust))]
