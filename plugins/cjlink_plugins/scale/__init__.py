"""The joint scale: every set on one scale, from every row."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.scale.design.scale_design import ScaleDesign
from cjlink_plugins.scale.joint_scale_ep import JointScaleEp
from cjlink_plugins.scale.joint_scale_mcmc import JointScaleMcmc
from cjlink_plugins.scale.questions.scale_questions import ScaleQuestions


@hookimpl
def register_plugins(register: Register) -> None:
    register(ScaleDesign(), role="modeller")
    register(JointScaleEp())
    register(JointScaleMcmc())
    register(ScaleQuestions(), role="questions")
