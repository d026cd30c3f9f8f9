"""The options of `cjlink equate`, as the command and a preregistered plan both give them."""

from pathlib import Path
from typing import Any, Literal

from attrs import frozen

from cjlink.errors import InputError
from cjlink.evidence.options import Reading
from cjlink.evidence.table_options import table_options
from cjlink.kernel.registry import registry
from cjlink.workflows.equate.arguments import given
from cjlink.workflows.equate.calibration import clustering
from cjlink.workflows.equate.common_objects import read_common
from cjlink.workflows.equate.files import SideOptions, read_sides
from cjlink.workflows.equate.inputs import Inputs


@frozen(kw_only=True, slots=False)
class EquateOptions:
    independent: bool | None = None
    shift: Literal["mean", "none"] | None = None
    alpha: float | None = None
    p_adjust: str | None = None
    ties: Literal["drop", "half"] | None = None
    cluster: str | None = None
    first_cluster: str | None = None
    second_cluster: str | None = None
    resampling: Literal["auto", "none", "jackknife", "bootstrap"] | None = None
    purify: bool = False
    linear: bool = False
    anchors: str | None = None
    objects: str | None = None
    match: str | None = None
    only_listed: bool = False
    first_where: str | None = None
    second_where: str | None = None
    covariance: str | None = None
    df: float | None = None
    m: int | None = None

    def contract_keys(self) -> dict[str, Any]:
        """The values of the contract that these options stand for."""
        if self.linear and self.shift:
            raise InputError("--linear estimates its own shift.", "Leave out --shift or --linear.")
        if self.cluster and (self.first_cluster or self.second_cluster):
            mend = "Give --first-cluster and --second-cluster, or --cluster alone."
            raise InputError("--cluster holds for both sides.", mend)
        return given("equating.fit", ties=self.ties, cluster=clustering(self.cluster)[1]) | given(
            "equating.method",
            plugin=registry().in_role("linear") if self.linear else None,
            shift=self.shift,
            alpha=self.alpha,
            p_adjust=self.p_adjust,
            resampling=self.resampling,
            purify=self.purify or None,
        )

    def inputs(
        self,
        sides: tuple[Path, Path],
        seed: int,
        folder: Path = Path(),
        *,
        ordered: bool | None,
        encoding: str | None,
        **reading: Any,
    ) -> Inputs:
        """Read the sides. The options' own files lie in `folder`."""
        anchors, objects, covariance = (
            folder / name if name else None
            for name in (self.anchors, self.objects, self.covariance)
        )
        one, other = (
            clustering(self.cluster)[0].get("judge", "") if own in (None, "auto") else str(own)
            for own in (self.first_cluster, self.second_cluster)
        )
        how = SideOptions(
            # Each side's order is kept beside its evidence, for a contract that fits a side bias.
            judgements=table_options(Reading.of(reading | {"ordered": False})),
            clusters=(one, other),
            ordered=ordered,
            where=(self.first_where, self.second_where),
            encoding=encoding,
            anchors=anchors,
            bank={"covariance": covariance, "df": self.df, "m": self.m},
        )
        first, second = read_sides(sides, how)
        pairs = read_common(
            (first.ids, second.ids), objects, self.match, self.only_listed, encoding
        )
        return Inputs((first, second), pairs, self.independent, seed)
