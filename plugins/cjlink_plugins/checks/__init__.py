"""Checks on each judge."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.checks.judge_agreement import JudgeAgreement, JudgeAgreement2
from cjlink_plugins.checks.judge_infit import JudgeInfit


@hookimpl
def register_plugins(register: Register) -> None:
    register(JudgeAgreement(), role="judges of a scale")
    register(JudgeAgreement2())
    register(JudgeInfit(), role="judges")
