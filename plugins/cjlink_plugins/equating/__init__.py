"""Maximum-likelihood calibrations, and their equating through common objects."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.equating.common_objects import CommonObjects
from cjlink_plugins.equating.linear_objects import LinearObjects
from cjlink_plugins.equating.ml_btl import MlBtl


@hookimpl
def register_plugins(register: Register) -> None:
    register(MlBtl())
    register(CommonObjects())
    register(LinearObjects(), role="linear")
