"""The keys of a contract that equating reads."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section, section_in_role

FIT = "equating.fit"
METHOD = "equating.method"
OVERLAP = "equating.overlap"
CHECKS = "equating.checks"


@frozen
class EquatingSections:
    fit: Section
    """The plugin that fits each side, with its settings."""
    method: Section
    """The plugin that equates them, with its settings."""
    overlap: Section = section_in_role("overlap")
    """The plugin that finds whether two sides share judgements, with its settings, such as
    `min_upsets` and `repeated_share`."""
    checks: Section = section_in_role("checks of an equating")
    """The plugin that gives each side's reliability and the sides' agreement, with its settings."""


@frozen
class EquatingKeys(Keys):
    equating: EquatingSections

    def plugin_sections(self) -> PluginSections:
        return {
            FIT: ("calibrator", self.equating.fit),
            METHOD: ("equater", self.equating.method),
            OVERLAP: ("overlap_check", self.equating.overlap),
            CHECKS: ("equating_check", self.equating.checks),
        }
