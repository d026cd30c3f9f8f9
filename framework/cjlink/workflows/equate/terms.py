"""The keys of a contract that equating reads."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.kernel.schema import PluginSections, Terms
from cjlink.kernel.sections import Section


@frozen
class OverlapRules:
    """Independent judges repeat an upset at most half the time: 27 of 30 is 4 chances in 10⁶."""

    min_upsets: int = field(default=30, validator=ge(1))
    repeated_share: float = field(default=0.9, validator=[gt(0.5), le(1)])


@frozen
class EquatingSections:
    fit: Section
    method: Section
    overlap: OverlapRules = field(factory=OverlapRules)


@frozen
class EquatingTerms(Terms):
    equating: EquatingSections

    def plugin_sections(self) -> PluginSections:
        fit, method = self.equating.fit, self.equating.method
        return {"equating.fit": ("calibrator", fit), "equating.method": ("equater", method)}
