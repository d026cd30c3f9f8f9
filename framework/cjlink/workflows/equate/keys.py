"""The keys of a contract that equating reads."""

from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section


@frozen
class OverlapRules:
    """Independent judges repeat an upset at most half the time: 27 of 30 is 4 chances in 10⁶."""

    min_upsets: int = field(default=30, validator=ge(1))
    """Two sides are taken to share judgements if there are so many upsets, which are wins by the
    lower object, among the pairs that a judge met once on each side."""
    repeated_share: float = field(default=0.9, validator=[gt(0.5), le(1)])
    """The second side must also repeat this share of them."""


@frozen
class EquatingSections:
    fit: Section
    """The plugin that fits each side, with its settings."""
    method: Section
    """The plugin that equates them, with its settings."""
    overlap: OverlapRules = field(factory=OverlapRules)


@frozen
class EquatingKeys(Keys):
    equating: EquatingSections

    def plugin_sections(self) -> PluginSections:
        fit, method = self.equating.fit, self.equating.method
        return {"equating.fit": ("calibrator", fit), "equating.method": ("equater", method)}
