from pathlib import Path

from cjlink.cli.options import JsonOption, UnitOption
from cjlink.errors import listed
from cjlink.report.terminal import tell


def show(folder: Path, /, *, unit: UnitOption = None, as_json: JsonOption = False) -> int:
    """Print a stored result."""
    from cjlink.cli.results import finish
    from cjlink.store.exports import Exports
    from cjlink.store.folder import manifest_of
    from cjlink.workflows.folders import load_result

    result = load_result(folder).in_unit(unit)
    if stale := Exports.read(folder, manifest_of(folder).digest).stale:
        mend = "Run `cjlink report` on the folder."
        tell(f"cjlink: {folder}: Left from another result: {listed(stale)}. {mend}")
    return finish(result, None, as_json)
