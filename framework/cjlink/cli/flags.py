"""Turn a workflow's record of options into a command's flags."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from cyclopts import Parameter

from cjlink.options import Option, Options, with_parameters


def flags(*records: type[Options]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command these options. Its `**chosen` gets those that were typed, as Python's."""
    options = {each.keyword: each for record in records for each in record.declared()}

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_flags(*arguments: Any, **keywords: Any) -> Any:
            for keyword in options.keys() & keywords.keys():
                if parse := options[keyword].form.parse:
                    keywords[keyword] = parse(keywords[keyword])
            return command(*arguments, **keywords)

        signature = with_parameters(command, [_parameter(each) for each in options.values()])
        with_flags.__signature__ = signature  # type: ignore[attr-defined]
        with_flags.__annotations__ = {x.name: x.annotation for x in signature.parameters.values()}
        return with_flags

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    flag = Parameter(
        name=option.flag,
        help=f"{option.meaning} {option.typed_as}".strip(),
        negative=option.opposite or (),
        group=option.group or "Parameters",
        consume_multiple=option.form.several_at_once,
        allow_leading_hyphen=option.form.may_be_negative,
    )
    return inspect.Parameter(
        option.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[option.form.on_command_line | None, flag],
    )
