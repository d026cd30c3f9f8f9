"""The options of every command that makes a page."""

from typing import Annotated, TypeAlias

from cyclopts import Parameter

NameJudgesOption: TypeAlias = Annotated[
    bool, Parameter(help="Put the judges' names on the page. Otherwise it numbers them.")
]
