"""The options of a link. `prepare_link_input` takes those that say what is to be linked."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from attrs import evolve, frozen

from cjlink.errors import InputError
from cjlink.evidence.options import Reading, Values
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.options import NEVER, TEXT, TEXTS, TEXTS_AT_ONCE, WHOLE, Form, as_seed, option


def _name(value: object) -> str | None:
    return None if value is None else str(value)


def _names(values: Values | None) -> tuple[str, ...]:
    if values is None:
        return ()
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(map(str, values))
    return (str(values),)


def _by_set(tables: Mapping[Any, Any] | None) -> dict[str, Any]:
    return {str(set_id): table for set_id, table in (tables or {}).items()}


def parse_draws(typed: Iterable[str]) -> dict[str, str]:
    """Read the texts of `--draws`, each of which is `SET=FILE`."""
    files: dict[str, str] = {}
    for text in typed:
        set_id, _, file = text.partition("=")
        if not file or set_id in files:
            mend = "Write --draws 2012=draws.csv."
            raise InputError("--draws needs SET=FILE, once for each set.", mend)
        files[set_id] = file
    return files


@frozen(kw_only=True, slots=False)
class InputOptions(Reading):
    """What is to be linked, and how its tables are read."""

    hub: str | None = option(
        TEXT,
        "The set whose scale the others join. With a reference, it says only what the judgements "
        "call the reference's set.",
        converter=_name,
    )
    spokes: tuple[str, ...] = option(
        TEXTS_AT_ONCE,
        "The sets to link; by default, all but the hub. If there is a reference and the judgements "
        "name no sets, this names the one set of new items, which is otherwise `new`.",
        keyword="spoke",
        converter=_names,
    )
    points: Any = option(
        Form("path or DataFrame", str, Path, str),
        "Scores fitted elsewhere, for an estimator that needs points, such as E1. They must owe "
        "nothing to the judgements across the sets. An item that only they name joins its set.",
        lent=NEVER,
    )
    draws: dict[str, Any] = option(
        Form(
            "mapping of str to path or DataFrame",
            dict[str, str],
            tuple[str, ...],
            parse_draws,
            several_at_once=True,
        ),
        "Joint posterior draws fitted elsewhere, by set, for an estimator that needs draws, such "
        "as E2, which wants 25 for each item of the larger set. Each row is a draw and each column "
        "an item. An item that only they name joins its set.",
        typed_as="Write each like 2012=draws.csv. Without rows within the sets, the judge is its "
        "prior's mean unless you state it; under standard@1 you must, as in --set judge.beta=0 "
        "--set judge.epsilon=0.05.",
        converter=_by_set,
        lent=NEVER,
    )
    package_commit: str | None = option(
        TEXT,
        "The commit of the code that ran, to be recorded in each link's provenance.",
        lent=NEVER,
    )

    @property
    def files(self) -> list[str]:
        """Those that its options name."""
        tables = [self.points, *self.draws.values()]
        return [str(table) for table in tables if isinstance(table, str | PathLike)]

    def within(self, folder: Path) -> Self:
        """With its files looked for in that folder."""
        return self._with_tables(lambda file: str(folder / file))

    def without_paths(self) -> Self:
        """With only a name for each table, since a folder must not tell where files lay."""

        def name_of(table: object) -> str:
            return Path(table).name if isinstance(table, str | PathLike) else type(table).__name__

        return self._with_tables(name_of)

    def _with_tables(self, renamed: Callable[[Any], str]) -> Self:
        points = None if self.points is None else renamed(self.points)
        draws = {set_id: renamed(table) for set_id, table in self.draws.items()}
        return evolve(self, points=points, draws=draws)


@frozen(kw_only=True, slots=False)
class LinkOptions(InputOptions):
    """All the options of `cjlink link`. In a result, the estimators are labels of its contract."""

    estimators: tuple[str, ...] = option(
        TEXTS,
        "A method, such as E3-EP, or a plugin's ID. The first that gives a link gives the answer.",
        keyword="estimator",
        typed_as="May be repeated.",
        converter=_names,
    )
    seed: int = option(
        WHOLE, "For anything random. The default is fixed.", default=DEFAULT_SEED, converter=as_seed
    )

    @property
    def of_the_input(self) -> InputOptions:
        """Those that `prepare_link_input` takes."""
        return InputOptions.of(self.keywords())
