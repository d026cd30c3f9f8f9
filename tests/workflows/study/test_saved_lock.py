from cjlink import run_study
from tests.folders import SAMPLES


def test_the_saved_sample_of_a_protocol_lock_runs_as_frozen():
    run = run_study(SAMPLES / "protocol")
    assert (run.plan.status, run.complete, run.replications) == ("frozen", True, 2)
