"""The key of a contract that names the check on the judges of a link or an equating."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section, section_in_role

JUDGE_CHECKS = "judge_checks"


@frozen
class JudgeKeys(Keys):
    judge_checks: Section = section_in_role("judges")
    """The plugin that checks the judges of a link or an equating, with its settings. A scale's is
    `scale.judge_flags`, and either may name the other's."""

    def plugin_sections(self) -> PluginSections:
        return {JUDGE_CHECKS: ("judge_check", self.judge_checks)}
