from pathlib import Path

from cjlink.cli.options import JsonOption


def show(folder: Path, /, *, as_json: JsonOption = False) -> int:
    """Print a stored result."""
    from cjlink.cli.results import finish
    from cjlink.workflows.folders import load_result

    return finish(load_result(folder), None, as_json)
