"""The key of a contract that names the rules for a plan's exclusions and verdicts."""

from attrs import frozen

from cjlink.kernel.schema import Keys, PluginSections
from cjlink.kernel.sections import Section, section_in_role

PLAN_RULES = "plan_rules"


@frozen
class PlanKeys(Keys):
    plan_rules: Section = section_in_role("plan rules")
    """The plugin that applies a plan's exclusions and tests its hypotheses, with its settings."""

    def plugin_sections(self) -> PluginSections:
        return {PLAN_RULES: ("plan_rules", self.plan_rules)}
