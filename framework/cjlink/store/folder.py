"""A result folder: files named by their digests, under a manifest that is replaced last."""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from attrs import frozen

from cjlink.errors import CheckError, CjlinkError, InputError, refusing_os_errors
from cjlink.kernel.files import sha256
from cjlink.kernel.formats import Upgrades, upgraded
from cjlink.model.evidence import Evidence
from cjlink.store.codec import decode, encode, with_arrays
from cjlink.store.manifest import (
    MANIFEST,
    OBJECT_NAME,
    Manifest,
    changed_line_ends,
    damaged,
    is_ours,
    read_manifest,
)
from cjlink.store.upgrades import FORMAT_VERSION, array_names

_T = TypeVar("_T")
FolderPath: TypeAlias = str | os.PathLike[str]
OBJECTS = "objects"
# Tells a first save that was killed from a folder that has lost its manifest.
FIRST_SAVE = ".cjlink-first-save"
UNFINISHED = ".cjlink-unfinished"


@frozen(repr=False)
class Stored:
    """A folder's content, read whole and checked against its digests."""

    folder: Path
    manifest: Manifest
    _files: dict[str, bytes]

    def get(self, part: str, cls: type[_T], **others: Any) -> _T:
        """A part, upgraded. `others` are fields of `cls` that are stored as parts of their own."""
        try:
            return decode(self._tree(part), cls, self.manifest.version, others)
        except CjlinkError:
            raise
        except Exception as error:  # Its digest matches, so it was written like this.
            how = f"names a part, {part}, that cannot be read ({type(error).__name__})"
            raise damaged(self.folder / MANIFEST, how) from error

    def get_or(self, part: str, absent: _T) -> _T:
        """A part that a folder may lack, since it had nothing to hold or did not yet exist."""
        return self.get(part, type(absent)) if part in self.manifest.parts else absent

    def completed(self, result: _T, completions: Upgrades) -> _T:
        """As the `completions` of a record, for a result that is put together from its parts."""
        whole: _T = upgraded(result, self.manifest.version, completions)
        return whole

    def evidence(self) -> list[Evidence]:
        """Each body of judgements that was fitted: whatever any record holds as its `evidence`."""
        found = _evidence_in([self._tree(part) for part in self.manifest.parts])
        return [decode(tree, Evidence, self.manifest.version, {}) for tree in found]

    def _tree(self, part: str) -> Any:
        text, *packed = (self._files[name] for name in self.manifest.parts[part])
        arrays = _unpack(packed[0], self.manifest.version) if packed else []
        return with_arrays(json.loads(text), arrays)


def evidence_among(parts: Mapping[str, object]) -> list[Evidence]:
    """What `Stored.evidence` would give, if a folder held these parts."""
    trees = [with_arrays(*encode(part)) for part in parts.values()]
    return [decode(tree, Evidence, FORMAT_VERSION, {}) for tree in _evidence_in(trees)]


def _evidence_in(node: Any) -> Iterator[Any]:
    """The outermost only: a link's evidence holds that of its reference already."""
    if isinstance(node, dict):
        evidence = node.get("evidence")
        if isinstance(evidence, dict) and "rows" in evidence:
            yield evidence
        else:
            yield from _evidence_in(list(node.values()))
    elif isinstance(node, list):
        for entry in node:
            yield from _evidence_in(entry)


def _unpack(packed: bytes, version: int) -> list[Any]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.zip.infolist()):
            raise ValueError("cjlink does not compress, and a compressed array may be any size")
        count = len(array_names(archive.files, version))
        return [archive[f"arr_{number}"] for number in range(count)]


def stored_kind(folder: FolderPath) -> str:
    """The name of the workflow whose result a folder holds."""
    return manifest_of(Path(folder)).kind


def holds_result(folder: Path) -> bool:
    """Whether a save was ever completed here, whatever harm has come to the folder since."""
    manifest = folder / MANIFEST
    if manifest.is_file() and not manifest.is_symlink() and is_ours(manifest.read_bytes()):
        return True
    return bool(object_files(folder)) and not (folder / FIRST_SAVE).exists()


def object_files(folder: Path) -> list[Path]:
    return [path for path in (folder / OBJECTS).glob("*") if OBJECT_NAME.fullmatch(path.name)]


def manifest_of(folder: Path, kind: str | None = None) -> Manifest:
    if not holds_result(folder):
        if folder.suffix.lower() == ".rds":
            cause = "cjlink reads no saved R states, the removed anchored-joint method's included."
            raise InputError(cause, "Export the judgements and link them afresh.", folder)
        raise InputError("It is not a cjlink result folder.", "Give one made by --out.", folder)
    manifest = read_manifest(folder)
    if kind is not None and manifest.kind != kind:
        cause = f"It holds a stored {manifest.kind}, and a stored {kind} is needed."
        raise InputError(cause, "Name another folder.", folder)
    return manifest


def load(folder: FolderPath, kind: str | None = None) -> Stored:
    """Read a folder whole. With `kind`, one that holds another kind of result is refused."""
    folder = Path(folder)
    with refusing_os_errors(folder, "read", "Check its rights."):
        while True:
            manifest = manifest_of(folder, kind)
            try:
                files = {name: _read(folder, name) for name in manifest.files}
                return Stored(folder, manifest, files)
            except CheckError:
                # A writer may have replaced the manifest, and cleared old files, meanwhile.
                if read_manifest(folder) == manifest:
                    raise


def _read(folder: Path, name: str) -> bytes:
    path = folder / OBJECTS / name
    if path.is_symlink() or path.parent.is_symlink() or not path.is_file():
        raise damaged(path, "is missing, or is not a plain file")
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise damaged(path, "is missing") from None
    if sha256(content) != path.stem:
        if sha256(content.replace(b"\r\n", b"\n")) == path.stem:
            raise changed_line_ends(path)
        raise damaged(path, "no longer matches its digest")
    return content
