"""Text that may name a person. Only a renderer chooses whether the name is shown."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from attrs import frozen

from cjlink.errors import some


@frozen
class Personal:
    """Text in two forms, of which only `named` may hold anyone's name.

    Adding other text to it gives personal text again. Whatever else turns it into a string gets
    the form without names, so a slip can hide a name but never leak one.
    """

    named: str
    unnamed: str

    def __add__(self, other: "Text") -> "Personal":
        return Personal(self.named + with_names(other), self.unnamed + str(other))

    def __radd__(self, other: str) -> "Personal":
        return Personal(other + self.named, other + self.unnamed)

    def __str__(self) -> str:
        return self.unnamed


Text: TypeAlias = str | Personal


def with_names(text: Text) -> str:
    return text.named if isinstance(text, Personal) else text


def judge_name(name: str, number: int) -> Personal:
    """A page calls a judge by the number that the result's table of judges gives them."""
    return Personal(name, f"Judge {number}")


def joined(texts: Iterable[Text], between: str = " ") -> Text:
    pieces = list(texts)
    named, unnamed = between.join(map(with_names, pieces)), between.join(map(str, pieces))
    return named if named == unnamed else Personal(named, unnamed)


def some_people(names: Sequence[Personal], most: int = 8) -> Personal:
    """Quote the first few, and count the rest."""
    return Personal(some(map(with_names, names), most), some(names, most))
