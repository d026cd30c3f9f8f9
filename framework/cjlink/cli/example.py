import re
import shlex
import sys
from pathlib import Path

from cjlink.cli.options import SeedOption
from cjlink.errors import InputError, refusing_os_errors
from cjlink.kernel.files import write_file
from cjlink.report.blocks import Paragraph
from cjlink.report.terminal import show, tell


def example(folder: Path, /, *, seed: SeedOption = None) -> None:
    """Write simulated data to practise on. The manual's examples all use it.

    For example:

        cjlink example demo

    Parameters
    ----------
    folder
        Where to write it. No file is overwritten.
    """
    from cjlink.workflows.example import HUB, OFFSET, SPOKE, example_files

    files = {folder / name: text.encode() for name, text in example_files(seed).items()}
    with refusing_os_errors(folder, "written", "Give another folder."):
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError("It exists, and would be overwritten.", "Give a new folder.", path)
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            write_file(path, content)
    truth = f"In truth {SPOKE} lies {OFFSET} logits above {HUB}."
    tell(f"Wrote simulated judgements to {folder}. {truth} Put them on one scale with:")
    command = ["cjlink", "scale", folder / "judgements.csv", "--items", folder / "items.csv"]
    command += ["--out", folder / "scale"]
    show([Paragraph(" ".join(_quoted(str(word)) for word in command), "verbatim")])


def _quoted(word: str) -> str:
    """For the system's shells. On Windows, only double quotes serve both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:\\/-]+", word):
        return word
    # Inside double quotes PowerShell would expand these, and no spelling suits both shells.
    if re.search("[$`]", word):
        return "'" + word.replace("'", "''") + "'"
    return f'"{word}"'
