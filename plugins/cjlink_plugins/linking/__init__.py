"""What guards a link before it is reported, and what checks it afterwards."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.linking.checks import StandardLinkChecks
from cjlink_plugins.linking.safeguards import StandardSafeguards, StandardSafeguards2


@hookimpl
def register_plugins(register: Register) -> None:
    register(StandardSafeguards(), role="safeguards")
    register(StandardSafeguards2())
    register(StandardLinkChecks(), role="link checks")
