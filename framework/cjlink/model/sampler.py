"""What a sampler reports about its own run, for the kernel's gates to judge."""

from attrs import frozen

from cjlink.model.arrays import Floats


@frozen(eq=False)
class SamplerDiagnostics:
    """NaN stands for a diagnostic that could not be computed."""

    # One entry a free coordinate.
    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    mcse_over_sd: Floats
    # One entry a chain.
    divergences: Floats
    ebfmi: Floats
    treedepth_hits: Floats
    draws_per_chain: int
