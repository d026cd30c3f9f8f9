from cyclopts import App

import cjlink
from cjlink.cli.options import ContractOption, JsonOption, SetOption, output
from cjlink.report.blocks import Paragraph, Table

plugins = App(name="plugins", help="List the installed plugins, and check an estimator.")


@plugins.command(name="list")
def list_installed(*, as_json: JsonOption = False) -> None:
    """Every installed plugin, and any that failed to load."""
    from cjlink.kernel.registry import registry
    from cjlink.report.catalogue import plugin_rows

    found, rows = registry(), plugin_rows()
    problems = [f"{name} failed to load: {why}" for name, why in found.failures.items()]
    problems += [
        f"{key} is registered twice, by {' and '.join(providers)}"
        for key, providers in found.providers.items()
        if len(providers) > 1
    ]
    headers = ["plugin", "kind", "summary"]
    output(
        as_json,
        lambda: {
            "plugins": [dict(zip(headers, row, strict=True)) for row in rows],
            "problems": problems,
        },
        lambda: [Table(headers, rows, 3), *(Paragraph(problem, "warning") for problem in problems)],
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
    from cjlink.cli.options import workers_for
    from cjlink.conformance.estimators import check_estimator

    with workers_for(None) as workers:
        outcomes = check_estimator(
            estimator, contract=cjlink.load_contract(contract, overrides), jobs=workers
        )
    rows = [
        [found.check, "FAILED" if found.fault else "passed", found.fault or ""]
        for found in outcomes
    ]
    passed = not any(found.fault for found in outcomes)
    output(
        as_json,
        lambda: {"passed": passed, "checks": outcomes},
        lambda: [Table(["check", "result", ""], rows, 3)],
    )
    return 0 if passed else 3
