"""The keys of a contract that grading reads."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section, section_in_role


@frozen
class RubricKeys(Keys):
    rubric: Section
    """The plugin that turns scores into the chance of each grade, with its settings."""
    grading: Section = section_in_role("grading")
    """The plugin that checks the labels, and makes grades and shares of those chances."""

    def plugin_sections(self) -> PluginSections:
        return {"rubric": ("rubric", self.rubric), "grading": ("grading", self.grading)}
