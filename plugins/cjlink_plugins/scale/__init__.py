"""The joint scale: every set on one scale, from every row."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.scale.joint_scale_ep import JointScaleEp
from cjlink_plugins.scale.joint_scale_mcmc import JointScaleMcmc


@hookimpl
def register_plugins(register: Register) -> None:
    register(JointScaleEp())
    register(JointScaleMcmc())
