"""The checks that any plugin must pass."""

from cjlink.conformance.estimators import check_estimator

__all__ = ["check_estimator"]
