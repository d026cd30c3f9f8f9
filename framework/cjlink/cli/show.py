from pathlib import Path

from cjlink.cli.options import JsonOption, output


def show(folder: Path, /, *, as_json: JsonOption = False) -> int:
    """Print a stored result."""
    from cjlink.cli.results import exit_status
    from cjlink.workflows.folders import view_of

    view = view_of(folder)
    result = view.load(folder)
    output(as_json, lambda: view.json(result), lambda: view.blocks(result))
    return exit_status(result)
