"""Maximum-likelihood calibrations, their equating through common objects, and checks on both."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.equating.common_objects import CommonObjects
from cjlink_plugins.equating.common_objects_2 import CommonObjects2
from cjlink_plugins.equating.linear_objects import LinearObjects
from cjlink_plugins.equating.ml_btl import MlBtl
from cjlink_plugins.equating.ml_btl_2 import MlBtl2
from cjlink_plugins.equating.repeated_upsets import RepeatedUpsets
from cjlink_plugins.equating.separation_agreement import SeparationAgreement
from cjlink_plugins.equating.separation_agreement_2 import SeparationAgreement2


@hookimpl
def register_plugins(register: Register) -> None:
    register(MlBtl())
    register(MlBtl2())
    register(CommonObjects(), role="banks")
    register(CommonObjects2())
    register(LinearObjects(), role="linear")
    register(RepeatedUpsets(), role="overlap")
    register(SeparationAgreement(), role="checks of an equating")
    register(SeparationAgreement2())
