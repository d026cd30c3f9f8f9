"""The checks that any plugin must pass."""

from cjlink.conformance.runner import Outcome, check_estimator, check_plugin

__all__ = ["Outcome", "check_estimator", "check_plugin"]
