"""What a run of `scale` chooses beside its contract."""

from attrs import frozen

from cjlink.model.stamp import DEFAULT_SEED


@frozen(kw_only=True)
class Choices:
    """`clusters` are those that were asked for, and `top_response` is the highest possible one."""

    method: str
    origin: str | None = None
    clusters: tuple[str, ...] = ()
    top_response: int | None = None
    seed: int = DEFAULT_SEED
