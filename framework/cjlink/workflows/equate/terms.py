"""The keys of a contract that equating reads."""

from attrs import frozen

from cjlink.kernel.schema import PluginSections, Terms
from cjlink.kernel.sections import Section


@frozen
class EquatingSections:
    fit: Section
    method: Section


@frozen
class EquatingTerms(Terms):
    equating: EquatingSections

    def plugin_sections(self) -> PluginSections:
        fit, method = self.equating.fit, self.equating.method
        return {"equating.fit": ("calibrator", fit), "equating.method": ("equater", method)}
