"""Which objects the two sides have in common."""

from collections.abc import Sequence

from cjlink.errors import InputError
from cjlink.evidence.spelling import both, plain
from cjlink.workflows.equate.anchors import IDs


def matched(known: IDs, listed: dict[str, str], only_listed: bool) -> dict[str, str]:
    """The second side's ID for each common object: as listed, and else the same ID."""
    if only_listed:
        return listed
    taken = set(listed.values())
    first = [name for name in known[0] if name not in listed]
    second = [name for name in known[1] if name not in taken]
    equal = set(first) & set(second)
    if equal and (clash := set(second) & listed.keys() | set(first) & taken):
        cause = (
            f"The ID {min(clash)!r} stands for different objects on the two sides, so it is "
            f"unclear whether {min(equal)!r}, which is not listed, is common."
        )
        raise InputError(cause, "List every common object in --objects, and add --only-listed.")
    _refuse_twins(*([name for name in ids if name not in equal] for ids in (first, second)))
    return listed | {name: name for name in first if name in equal}


def _refuse_twins(first: Sequence[str], second: Sequence[str]) -> None:
    """Another spelling would silently take an object out of the link."""
    spelt = {_spelling(name): name for name in first}
    for name in second:
        if (other := spelt.get(_spelling(name))) is not None:
            cause = f"The two sides' {both(other, name)} look like one ID spelt in two ways."
            mend = (
                "Spell them alike, or pair them in --objects. If they are two objects, list the "
                "common ones there and add --only-listed."
            )
            raise InputError(cause, mend)


def _spelling(name: str) -> str:
    return bare.lstrip("0") if (bare := plain(name)).isdecimal() else bare
