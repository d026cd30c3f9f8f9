"""What a run takes over from the results that it continues or builds on.

Options are lent by their record, so a new option is inherited without a word here.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.evidence.options import Reading, texts
from cjlink.model.personal import Personal, Text, joined, with_names
from cjlink.options import BESIDE_GIVEN, NEVER, Forgetting, Option, Options, is_given
from cjlink.workflows.interface import ResultT

OptionsT = TypeVar("OptionsT", bound=Options)
_T = TypeVar("_T")
_OF_READING = frozenset(each.name for each in Reading.declared())


class Inheritance(Generic[OptionsT]):
    """One run's. `chosen` are its keywords, and `also` names what it may inherit beside options.

    Attributes
    ----------
    taken : dict
        What has been inherited so far, in words, by the name that `--forget` takes.
    lent : Options
        The options that were inherited, with the defaults for the rest.
    """

    def __init__(
        self, record: type[OptionsT], chosen: Mapping[str, Any], also: Sequence[str] = ()
    ) -> None:
        self._record = record
        self._chosen = chosen
        self.taken: dict[str, Text] = {}
        self.lent = record()

        names = {name: name for name in also}
        for each in record.declared():
            names |= dict.fromkeys([each.keyword.replace("_", "-"), _name(each)], _name(each))
        self.forgotten = set()
        for typed in texts(Forgetting.of(chosen).forget):
            name = typed.lstrip("-").replace("_", "-")
            if name not in names:
                cause = f"--forget names {typed!r}, which is nothing that can be inherited here."
                raise InputError(cause, nearest(name, names))
            self.forgotten.add(names[name])

    def options(self, lenders: Sequence[Options], reads: bool = True) -> OptionsT:
        """Those that were chosen, and the lenders' for the rest.

        A run that `reads` no judgements keeps the options for reading, for a later run that does.
        """
        asked, usual = self._record.of(self._chosen), self._record()
        lent, merged = {}, {}
        for each in self._record.declared():
            if each.lent == NEVER or _name(each) in self.forgotten:
                continue
            default = getattr(usual, each.name)
            held = [getattr(x, each.name) for x in lenders if hasattr(x, each.name)]
            is_used = reads or each.name not in _OF_READING
            if each.lent == BESIDE_GIVEN:
                value = texts(entry for entries in held for entry in entries)
                merged[each.name] = (*value, *getattr(asked, each.name))
            elif is_given(self._chosen.get(each.keyword)):
                continue
            else:
                value = merged[each.name] = _agreed(each, held, default, is_used)
            if value != default:
                lent[each.name] = value
                if is_used or each.lent == BESIDE_GIVEN:
                    self.taken[_name(each)] = _as_typed(each, value)
        self.lent = evolve(usual, **lent)  # type: ignore[misc]
        return evolve(asked, **merged)  # type: ignore[misc]

    def takes(self, name: str, words: str) -> bool:
        """Inherit one of the things that are no option, unless it is to be forgotten."""
        if name in self.forgotten:
            return False
        self.taken[name] = words
        return True

    @contextmanager
    def explained(self) -> Iterator[None]:
        """A refusal may be owed to an option that the user did not type, and so names those."""
        try:
            yield
        except InputError as error:
            if not self.taken:
                raise
            inherited = with_names(joined(self.taken.values(), "; "))
            mend = (
                f"{error.mend} This run inherits {inherited}. To drop any, name it after --forget"
            )
            mend += f", as in --forget {next(iter(self.taken))}."
            raise InputError(error.cause, mend.strip(), error.file, error.row) from None

    def noted_in(self, result: ResultT) -> ResultT:
        return with_inherited(result, self.taken)


def with_inherited(result: ResultT, taken: Mapping[str, Text]) -> ResultT:
    """So that its summary names them."""
    if taken == result.lineage.inherited:
        return result
    return result.with_lineage(evolve(result.lineage, inherited=dict(taken)))


def distinct(values: Sequence[_T]) -> list[_T]:
    """For values that cannot be hashed."""
    return [value for at, value in enumerate(values) if value not in values[:at]]


def _name(option: Option) -> str:
    return option.flag.removeprefix("--")


def _agreed(option: Option, held: Sequence[Any], default: Any, is_used: bool) -> Any:
    """To read a file in the usual way is a choice too. Any other default leaves the matter open."""
    if option.name not in _OF_READING:
        held = [value for value in held if value != default]
    values = distinct(held)
    if len(values) == 1:
        return values[0]
    if not values or not is_used:
        return default
    typed = [with_names(_as_typed(option, x)) if x != default else "without it" for x in values]
    cause = f"The results differ in {option.flag} ({'; '.join(typed)}), so it cannot be inherited."
    raise InputError(cause, f"Give {option.flag}, or --forget {_name(option)}.")


def _as_typed(option: Option, value: Any) -> Text:
    """Any value may name a person, so a page has only the flag."""
    if isinstance(value, bool):
        return option.flag if value else option.opposite
    if isinstance(value, Mapping):
        words = ",".join(f"{key}={x}" for key, entries in value.items() for x in texts(entries))
    elif isinstance(value, tuple):
        words = " ".join(map(str, value))
    else:
        words = str(value)
    return Personal(f"{option.flag} {words}", option.flag)
