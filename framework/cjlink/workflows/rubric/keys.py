"""The keys of a contract that grading reads."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section


@frozen
class RubricKeys(Keys):
    rubric: Section
    """The plugin that turns scores into grades, with its settings."""

    def plugin_sections(self) -> PluginSections:
        return {"rubric": ("rubric", self.rubric)}
