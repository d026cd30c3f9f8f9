"""The keys of `where`: a heading, and whether its values are wanted or not."""

import re

from cjlink.errors import InputError

NOT = "!"
"""Ends the key of a condition that leaves its values out, so that `=` can follow any key."""
_OTHER_OPERATOR = re.compile(r"^[!~]|[<>~^*$/|&!=+-]$")


def condition(name: str) -> tuple[str, bool]:
    """The heading in a key of `where`, and whether the values under it are the ones wanted."""
    heading = name.removesuffix(NOT).strip()
    # Headings match whatever their punctuation, so `year>=2020` would pass for `year=2020`.
    if _OTHER_OPERATOR.search(heading):
        cause = f"Rows can be chosen only with = and !=, and {name + '='!r} is neither."
        mend = "Name each value that is wanted, and leave out any punctuation round the heading."
        raise InputError(cause, mend)
    return heading, not name.endswith(NOT)
