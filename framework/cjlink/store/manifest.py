"""`manifest.json`: the one file of a result folder that changes. It names the rest by digest."""

import json
import re
from pathlib import Path

from attrs import field, frozen

from cjlink.errors import CheckError, InputError
from cjlink.kernel.digests import digest
from cjlink.kernel.formats import refuse_newer

MANIFEST = "manifest.json"
FORMAT = "cjlink-store"
FORMAT_VERSION = 3
OBJECT_NAME = re.compile(r"[0-9a-f]{64}\.(json|npz)")
_REMOVED_METHOD = re.compile(rb"anchored[-_ ]joint", re.IGNORECASE)


@frozen
class Manifest:
    kind: str
    parts: dict[str, list[str]]
    """For each part, its JSON file and, if it has arrays, its .npz file."""
    version: int = field(factory=lambda: FORMAT_VERSION)
    """That of the format in which the parts were written."""

    @property
    def digest(self) -> str:
        version = {"format_version": self.version} if self.version > 1 else {}
        return digest({"kind": self.kind, "parts": self.parts, **version})

    @property
    def is_outdated(self) -> bool:
        return self.version < FORMAT_VERSION

    @property
    def files(self) -> set[str]:
        return {name for names in self.parts.values() for name in names}

    def to_bytes(self) -> bytes:
        head = {"format": FORMAT, "format_version": self.version, "digest": self.digest}
        text = json.dumps(head | {"kind": self.kind, "parts": self.parts}, indent=2)
        return f"{text}\n".encode()


def is_ours(written: bytes) -> bool:
    """Other programs write a manifest.json too."""
    return FORMAT.encode() in written or bool(_REMOVED_METHOD.search(written))


def damaged(path: Path, how: str) -> CheckError:
    return CheckError(f"This stored file {how}.", "Restore the folder from a copy.", path)


def changed_line_ends(path: Path) -> CheckError:
    return CheckError(
        "This stored file's line ends were changed to CRLF, as git does on Windows.",
        "Put a file .gitattributes that holds the line `* -text` in the result's folder, and check "
        "the folder out afresh. Or restore it from a copy.",
        path,
    )


def removed_method(source: object) -> InputError:
    return InputError(
        "The anchored-joint method was removed: it counted Phase A twice, so its saved states "
        "cannot be resumed or reinterpreted.",
        "Link the original judgements afresh with `cjlink link` and another estimator.",
        source,
    )


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if path.is_symlink() or not path.is_file():
        raise damaged(path, "is missing, or is not a plain file")
    written = path.read_bytes()
    if _REMOVED_METHOD.search(written):
        raise removed_method(path)
    try:
        fields = json.loads(written)
        if fields["format"] == FORMAT:
            refuse_newer(fields["format_version"], FORMAT_VERSION, "folder", path)
        manifest = Manifest(fields["kind"], fields["parts"], max(fields["format_version"], 1))
        whole = manifest.to_bytes() == written.replace(b"\r\n", b"\n")
        whole &= all(map(OBJECT_NAME.fullmatch, manifest.files))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = False
    if not whole:
        raise damaged(path, "was changed, or is not a cjlink manifest")
    if b"\r\n" in written:
        raise changed_line_ends(path)
    return manifest
