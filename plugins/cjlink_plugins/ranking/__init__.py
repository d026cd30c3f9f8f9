"""Phase A: each set's own scores, and the judge that the sets share."""

from cjlink.model import Register, hookimpl
from cjlink_plugins.ranking.bayes_btl import BayesBtl
from cjlink_plugins.ranking.ep_btl import EpBtl


@hookimpl
def register_plugins(register: Register) -> None:
    register(BayesBtl())
    register(EpBtl())
