"""`manifest.json`: the one file of a result folder that changes. It names the rest by digest."""

import json
import re
from pathlib import Path

from attrs import frozen

from cjlink.errors import CheckError, InputError
from cjlink.kernel.digests import digest
from cjlink.kernel.formats import refuse_newer
from cjlink.store.upgrades import FORMAT_VERSION, digested_fields

MANIFEST = "manifest.json"
FORMAT = "cjlink-store"
OBJECT_NAME = re.compile(r"[0-9a-f]{64}\.(json|npz)")


@frozen
class Manifest:
    kind: str
    parts: dict[str, list[str]]
    """For each part, its JSON file and, if it has arrays, its .npz file."""
    version: int = FORMAT_VERSION
    """That of the format in which the parts were written."""

    @property
    def digest(self) -> str:
        fields = {"kind": self.kind, "parts": self.parts, "format_version": self.version}
        return digest(digested_fields(fields, self.version))

    @property
    def files(self) -> set[str]:
        return {name for names in self.parts.values() for name in names}

    def to_bytes(self) -> bytes:
        fields = {
            "format": FORMAT,
            "format_version": self.version,
            "digest": self.digest,
            "kind": self.kind,
            "parts": self.parts,
        }
        return f"{json.dumps(fields, indent=2)}\n".encode()


def is_ours(written: bytes) -> bool:
    """Other programs write a manifest.json too."""
    return FORMAT.encode() in written


def damaged(path: Path, how: str) -> CheckError:
    return CheckError(f"This stored file {how}.", "Restore the folder from a copy.", path)


def changed_line_ends(path: Path) -> CheckError:
    return CheckError(
        "This stored file's line ends were changed to CRLF, as git does on Windows.",
        "Put a file .gitattributes that holds the line `* -text` in the result's folder, and check "
        "the folder out afresh. Or restore it from a copy.",
        path,
    )


def read_manifest(folder: Path) -> Manifest:
    """It is whole if writing what it says gives the same bytes, its own digest included."""
    path = folder / MANIFEST
    if path.is_symlink() or not path.is_file():
        raise damaged(path, "is missing, or is not a plain file")
    written = path.read_bytes()
    try:
        fields = json.loads(written)
        if fields["format"] == FORMAT:
            refuse_newer(fields["format_version"], FORMAT_VERSION, "folder", path)
        version = max(fields["format_version"], 1)  # So that a lower one fails the comparison.
        manifest = Manifest(fields["kind"], fields["parts"], version)
        unchanged = manifest.to_bytes() == written.replace(b"\r\n", b"\n")
        whole = unchanged and all(map(OBJECT_NAME.fullmatch, manifest.files))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = False
    if not whole:
        raise damaged(path, "was changed, or is not a cjlink manifest")
    if b"\r\n" in written:
        raise changed_line_ends(path)
    return manifest
