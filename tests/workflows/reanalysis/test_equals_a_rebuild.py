"""For each kind of folder and each numeric key of a shipped contract: a reanalysis is a rebuild.

A seeded sample runs by default. Set CJLINK_EVERY_KEY=1 to run them all.
"""

import os
import random
from contextlib import suppress

import pytest

import cjlink
from cjlink.kernel.contract import shipped_contracts
from cjlink.kernel.trees import is_under, leaves
from cjlink.store.plain import plain
from cjlink.workflows.findings import differences
from tests.workflows.reanalysis.raw import KINDS, build, write_contract

SHORT_CHAINS = {"chains": 2, "warmup": 30, "draws": 30}
ALWAYS = [
    ("standard@2", "scale", "scale.priors.epsilon.b"),
    ("standard@2", "scale", "priors.offset.sd"),
    ("standard@1", "cohort", "priors.epsilon.b"),
    ("standard@1", "cohort", "rubric.tolerance"),
    ("standard@1", "link", "judge.epsilon"),
    ("standard@1", "study", "priors.shape.sd_prior.median"),
    ("standard@1", "equating", "equating.method.confidence"),
    ("adaptive-linking@1", "reference", "priors.shape.sd"),
]


def is_numeric(value):
    each = value[0] if isinstance(value, list) and value else value
    return each == "estimate" or (isinstance(each, int | float) and not isinstance(each, bool))


EVERY_CASE = [
    (name, kind, key)
    for name in shipped_contracts()
    for kind in KINDS
    for key, value in leaves(cjlink.load_contract(name).content).items()
    if is_numeric(value) and key not in ("schema", "version")
    if kind != "scale" or name == "standard@2"
]
CASES = list(dict.fromkeys([*ALWAYS, *random.Random(1).sample(EVERY_CASE, 20)]))


def quick(name):
    """Samplers keep short chains, which changes nothing about what is reused."""
    sections = ["estimators.E3-MCMC", *["phase_a"] * (name == "adaptive-linking@1")]
    chains = {f"{path}.{key}": value for path in sections for key, value in SHORT_CHAINS.items()}
    return chains | {"evidence.draws_per_item": 5}


def another_value(contract, key):
    value = leaves(contract.content)[key]
    if value == "estimate":
        return 0.2 if key.startswith("judge") else 1.5
    for factor, step in ((2, 0), (0.7, 0), (1, 1), (1, 0.01)):
        changed = [x * factor for x in value] if isinstance(value, list) else value * factor + step
        with suppress(cjlink.InputError):
            if contract.amended({key: changed}) != contract:
                return changed
    raise AssertionError(key)


@pytest.fixture(scope="module")
def originals():
    return {}


@pytest.mark.parametrize("name, kind, key", EVERY_CASE if os.getenv("CJLINK_EVERY_KEY") else CASES)
def test_a_reanalysis_equals_a_rebuild(name, kind, key, files, originals, tmp_path):
    labels = [x for x in cjlink.load_contract(name).content["estimators"] if x != "E3-MCMC"]
    if "MCMC" in key.upper():
        labels = ["E1", "E3-MCMC"]
    if (built := (name, kind, *labels)) not in originals:
        before = write_contract(tmp_path / "before.yaml", name, quick(name))
        originals[built] = build(kind, files, before, tmp_path / "original", labels)
    original = cjlink.load_result(originals[built])
    values = quick(name) | {key: another_value(original.contract, key)}
    after = write_contract(tmp_path / "after.yaml", name, values)

    cjlink.reanalyse(originals[built], contract=after, out=tmp_path / "reanalysed")
    reanalysed = cjlink.load_result(tmp_path / "reanalysed")
    rebuilt = cjlink.load_result(build(kind, files, after, tmp_path / "rebuilt", labels))

    workflow = rebuilt.workflow
    assert reanalysed.contract == rebuilt.contract
    found = differences(workflow.findings(reanalysed), workflow.findings(rebuilt))
    # A reference that read nothing which changed keeps its digest, where a new one has its own.
    assert [said for said in found if kind != "cohort" or "reference digest" not in said] == []
    was, now = reanalysed.lineage.analyses
    assert plain(now.conclusions) == plain(workflow.analysis(rebuilt).conclusions)
    if not is_under(key, [*was.reads, *now.reads]):
        assert plain(now.conclusions) == plain(was.conclusions)
        assert any("cannot affect this result" in str(block) for block in reanalysed.summary())
