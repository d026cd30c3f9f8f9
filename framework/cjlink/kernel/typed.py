"""Type a tree of text or JSON values as attrs classes, naming the key at fault."""

import math
import re
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import list_structure_factory
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError
from cattrs.gen import make_dict_unstructure_fn

from cjlink.errors import InputError, nearest, some
from cjlink.kernel.yaml_text import line_of
from cjlink.model.priors import BetaPrior, LogNormalPrior

_T = TypeVar("_T")
Estimable: TypeAlias = float | Literal["estimate"]
Size: TypeAlias = Annotated[float, "size"]
"""A real number that is often in the thousands, such as an effective sample size."""
OneOrMore: TypeAlias = str | list[str]
Prior: TypeAlias = float | LogNormalPrior | BetaPrior
"""Any prior of a term. Its shape tells which: a number is the SD of a Normal one."""
UNWRITTEN_IF_DEFAULT = "unwritten_if_default"
"""Metadata of a key that is written only when it is used, so that it moves no older digest."""
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.000")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")


def number(value: object) -> float:
    text = str(value)
    if not _NUMBER.fullmatch(text.strip()) or not math.isfinite(float(text)):
        raise ValueError(f"{value!r} is not a number (write one like 0.5 or 1e-8)")
    return float(text)


def truth(value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError(f"{value!r} is neither true nor false")
    return str(value).lower() == "true"


def _real(value: object) -> float:
    """Nobody needs three zeros after a decimal point, but many write 2000 as 2.000."""
    if isinstance(value, str) and _THOUSANDS.fullmatch(value.strip()):
        units = value.strip().removesuffix(".000")
        raise ValueError(f"{value!r} could be {units} or {units}000 (write one of those)")
    return number(value)


def _size(value: object) -> float:
    if isinstance(value, str) and _GROUPED.fullmatch(value.strip()):
        text = value.strip()
        readings = f"{float(text):g} or {text.replace('.', '')}"
        raise ValueError(f"{value!r} could be {readings} (write it as a whole number)")
    return number(value)


def _whole(value: object) -> int:
    found = _real(value)
    if not found.is_integer() or abs(found) >= 2**53:
        raise ValueError(f"{value!r} is not a whole number of at most 15 digits")
    return int(found)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not text")
    return value


def _one_or_more(value: object) -> OneOrMore:
    return [_text(entry) for entry in value] if isinstance(value, list) else _text(value)


def _unwritten(cls: Any) -> dict[str, Any]:
    """What tells cattrs to leave out the fields that are `UNWRITTEN_IF_DEFAULT`."""
    declared = attrs.fields(cls) if attrs.has(cls) else ()
    omitted = cattrs.override(omit_if_default=True)
    return {each.name: omitted for each in declared if each.metadata.get(UNWRITTEN_IF_DEFAULT)}


def _estimable(value: object) -> Estimable:
    if value == "estimate":
        return "estimate"
    if not _NUMBER.fullmatch(str(value).strip()):
        raise ValueError(f"{value!r} is neither a number nor 'estimate'")
    return _real(value)


def _prior_kind(value: object) -> type:
    if not isinstance(value, Mapping):
        return float
    return BetaPrior if value.keys() & attrs.fields_dict(BetaPrior) else LogNormalPrior


def _choice(value: object, literal: Any) -> object:
    if value not in get_args(literal):
        raise ValueError(f"{value!r} is not one of {some(get_args(literal), 20)}")
    return value


def _shaped(shape: Any, wanted: str, hook: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """cattrs would take a string for a list of its letters, or for a mapping."""

    def checked(value: object, cls: Any) -> Any:
        if not isinstance(value, shape):
            raise ValueError(f"{value!r} is not {wanted}")
        return hook(value, cls)

    return checked


def _generic(*origins: object) -> Callable[[object], bool]:
    return lambda cls: get_origin(cls) in origins


def _make_converter() -> cattrs.Converter:
    made = cattrs.Converter(forbid_extra_keys=True, unstruct_collection_overrides={tuple: list})
    made.register_structure_hook(float, lambda value, _: _real(value))
    made.register_structure_hook(int, lambda value, _: _whole(value))
    made.register_structure_hook(bool, lambda value, _: truth(value))
    made.register_structure_hook(str, lambda value, _: _text(value))
    made.register_structure_hook(Estimable, lambda value, _: _estimable(value))
    made.register_structure_hook_func(lambda cls: cls == Size, lambda value, _: _size(value))
    made.register_structure_hook(OneOrMore, lambda value, _: _one_or_more(value))
    made.register_structure_hook(Prior, lambda value, _: made.structure(value, _prior_kind(value)))
    made.register_structure_hook_func(_generic(Literal), _choice)
    made.register_unstructure_hook_factory(
        lambda cls: bool(_unwritten(cls)),
        lambda cls: make_dict_unstructure_fn(cls, made, **_unwritten(cls)),
    )
    made.register_structure_hook_factory(
        attrs.has,
        lambda cls: _shaped(Mapping, "a section of keys", made.gen_structure_attrs_fromdict(cls)),
    )
    made.register_structure_hook_factory(
        _generic(dict),
        lambda cls: _shaped(Mapping, "a section of keys", made.gen_structure_mapping(cls)),
    )
    made.register_structure_hook_factory(
        _generic(list, tuple),
        lambda cls: _shaped((list, tuple), "a list, such as [1, 2]", _sequence_hook(cls, made)),
    )
    return made


def _sequence_hook(cls: Any, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    as_list: Any = GenericAlias(list, get_args(cls)[0])
    entries = list_structure_factory(as_list, converter)
    return lambda value, _: get_origin(cls)(entries(value, cls))


_converter = _make_converter()


def typed(tree: object, cls: type[_T], path: str = "", source: object = None) -> _T:
    """`tree` as a `cls`. `path` is the tree's own key, and `source` its file, for messages."""
    try:
        return _converter.structure(tree, cls)
    except (ExceptionGroup, ValueError) as error:
        faults = _faults(error, path)
        # A misspelt key is also a missing one, and the first is the better message.
        fault = next((each for each in faults if each.is_unknown_key), faults[0])
        line = line_of(fault.key, source) if fault.key else None
        raise InputError(fault.cause, fault.mend, source, line) from None


def untyped(value: object) -> Any:
    """The JSON values of an attrs instance, defaults included."""
    return _converter.unstructure(value)


def join(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


class _Fault(NamedTuple):
    key: str
    cause: str
    mend: str
    is_unknown_key: bool = False


def _faults(error: BaseException, path: str) -> list[_Fault]:
    """All that cattrs found wrong at the dotted key `path`, or under it."""
    if isinstance(error, ClassValidationError | IterableValidationError):
        of_entries, of_the_whole = error.group_exceptions()
        faults = []
        for inner, note in of_entries:
            name_or_index = getattr(note, "name", None) or note.index
            faults += _faults(inner, join(path, name_or_index))
        for inner in of_the_whole:
            faults += _faults(inner, path)
        return faults
    return [_fault(error, path)]


def _fault(error: BaseException, path: str) -> _Fault:
    if isinstance(error, ForbiddenExtraKeysError):
        name = min(error.extra_fields)
        key = join(path, name)
        mend = nearest(name, attrs.fields_dict(error.cl))
        return _Fault(key, f"{key} is not a known key.", mend, is_unknown_key=True)
    if isinstance(error, KeyError):
        return _Fault(path, f"{path} is missing.", "Add it.")
    if isinstance(error, AttributeError):
        return _Fault(path, f"{path} is a section, not one value.", "Set one of its keys.")
    cause = str(error.args[0] if error.args else error)
    # attrs' validators begin with the field's name in quotes.
    if named := re.match(r"'(\w+)' (must .*)", cause):
        key = join(path, named[1])
        return _Fault(key, f"{key} {named[2]}.", "Change the value.")
    if path:
        cause = f"{path}: {cause}"
    return _Fault(path, f"{cause}.", "Change the value.")
