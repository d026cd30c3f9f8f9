"""The key of a contract that names the checks on its links."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section, section_in_role

LINK_CHECKS = "link_checks"


@frozen
class CheckKeys(Keys):
    link_checks: Section = section_in_role("link checks")
    """The plugin that gives a link's reliabilities, win chances, held-out scores and advice on
    stopping, with its settings."""

    def plugin_sections(self) -> PluginSections:
        return {LINK_CHECKS: ("link_check", self.link_checks)}
