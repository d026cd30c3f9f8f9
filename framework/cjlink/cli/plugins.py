from cyclopts import App

import cjlink
from cjlink.cli.options import ContractOption, JsonOption, SetOption, output, workers_for
from cjlink.report.blocks import Paragraph, Table

plugins = App(name="plugins", help="List the installed plugins, and check an estimator.")


@plugins.command(name="list")
def list_installed(*, as_json: JsonOption = False) -> None:
    """Every installed plugin, and any that failed to load."""
    from cjlink.kernel.registry import registry

    found = registry()
    ordered = sorted(
        found.plugins.values(),
        key=lambda p: (p.kind != "estimator", p.kind, not getattr(p, "covers", False), p.key),
    )
    rows = [[plugin.key, plugin.kind, plugin.summary] for plugin in ordered]
    problems = [f"{name} failed to load: {why}" for name, why in found.failures.items()]
    problems += [
        f"{key} is registered twice, by {' and '.join(providers)}"
        for key, providers in found.providers.items()
        if len(providers) > 1
    ]
    headers = ["plugin", "kind", "summary"]
    entries = [dict(zip(headers, row, strict=True)) for row in rows]
    warnings = [Paragraph(problem, "warning") for problem in problems]
    output(
        as_json, {"plugins": entries, "problems": problems}, [Table(headers, rows, 3), *warnings]
    )


@plugins.command
def check(
    estimator: str,
    /,
    *,
    contract: ContractOption = None,
    overrides: SetOption = (),
    as_json: JsonOption = False,
) -> int:
    """Run the conformance suite on an estimator: a plugin ID, or a contract's label."""
    from cjlink.conformance.estimators import check_estimator

    terms = cjlink.load_contract(contract, overrides)
    with workers_for(None) as workers:
        outcomes = check_estimator(estimator, contract=terms, jobs=workers)
    rows = [[x.check, "FAILED" if x.fault else "passed", x.fault or ""] for x in outcomes]
    passed = not any(outcome.fault for outcome in outcomes)
    table = Table(["check", "result", ""], rows, 3)
    output(as_json, {"passed": passed, "checks": outcomes}, [table])
    return 0 if passed else 3
