"""The key of a contract that names the rules for a simulation's figures and verdict."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section, section_in_role

STUDY_RULES = "study_rules"


@frozen
class StudyKeys(Keys):
    study_rules: Section = section_in_role("study rules")
    """The plugin that gives a simulated study's figures and verdict, and a plan's power, with its
    settings."""

    def plugin_sections(self) -> PluginSections:
        return {STUDY_RULES: ("study_rules", self.study_rules)}
