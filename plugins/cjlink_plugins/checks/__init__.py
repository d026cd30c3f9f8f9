"""Checks on each judge."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.checks.judge_agreement import JudgeAgreement
from cjlink_plugins.checks.judge_infit import JudgeInfit


@hookimpl
def register_plugins(register: Register) -> None:
    register(JudgeAgreement(), role="judges of a scale")
    register(JudgeInfit(), role="judges")
