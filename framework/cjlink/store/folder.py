"""A result folder: files named by their digests, under a manifest that is replaced last."""

import hashlib
import io
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from attrs import define, frozen
from filelock import FileLock, Timeout

from cjlink.errors import CheckError, InputError
from cjlink.store.codec import decode, encode
from cjlink.store.manifest import (
    MANIFEST,
    OBJECT_NAME,
    Manifest,
    claims_a_state,
    damaged,
    read_manifest,
)

_T = TypeVar("_T")
FolderPath: TypeAlias = str | os.PathLike[str]
PAGE = "report.html"
OBJECTS, _LOCK, _UNFINISHED = "objects", ".cjlink-lock", ".cjlink-unfinished"
_EXPORTS = ".cjlink-exports"
# Tells a first save that was killed from a folder that has lost its manifest.
_FIRST_SAVE = ".cjlink-first-save"


@frozen(repr=False)
class Stored:
    """A folder's content, read whole and checked against its digests."""

    folder: Path
    manifest: Manifest
    _files: dict[str, bytes]

    def get(self, part: str, cls: type[_T]) -> _T:
        try:
            text, *packed = (self._files[name] for name in self.manifest.parts[part])
            tree = json.loads(text)
            return decode(tree, tree.pop("arrays"), _unpack(packed[0]) if packed else [], cls)
        except Exception as error:  # Its digest matches, so it was written like this.
            how = f"names a part, {part}, that cannot be read ({type(error).__name__})"
            raise damaged(self.folder / MANIFEST, how) from error


def _unpack(packed: bytes) -> list[Any]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.zip.infolist()):
            raise ValueError("cjlink does not compress, and a compressed array may be any size")
        return [archive[f"arr_{i}"] for i in range(len(archive.files))]


def stored_kind(folder: FolderPath) -> str:
    """What a result folder holds: `link`, `equating`, `reference` or `study`."""
    return _manifest_of(Path(folder)).kind


def holds_result(folder: Path) -> bool:
    """Whether a save was ever completed here, whatever harm has come to the folder since."""
    manifest = folder / MANIFEST
    if manifest.is_file() and not manifest.is_symlink() and claims_a_state(manifest.read_bytes()):
        return True
    return bool(_object_files(folder)) and not (folder / _FIRST_SAVE).exists()


def _object_files(folder: Path) -> list[Path]:
    return [path for path in (folder / OBJECTS).glob("*") if OBJECT_NAME.fullmatch(path.name)]


def _manifest_of(folder: Path, kind: str | None = None) -> Manifest:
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
    folder = Path(folder)
    try:
        while True:
            manifest = _manifest_of(folder, kind)
            try:
                return Stored(folder, manifest, {n: _read(folder, n) for n in manifest.files})
            except CheckError:
                # A writer may have replaced the manifest, and cleared old files, meanwhile.
                if read_manifest(folder) == manifest:
                    raise
    except OSError as error:
        raise InputError(
            f"It cannot be read: {error.strerror}.", "Check its rights.", folder
        ) from None


def _read(folder: Path, name: str) -> bytes:
    path = folder / OBJECTS / name
    if path.is_symlink() or path.parent.is_symlink() or not path.is_file():
        raise damaged(path, "is missing, or is not a plain file")
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise damaged(path, "is missing") from None
    if hashlib.sha256(content).hexdigest() != path.stem:
        raise damaged(path, "no longer matches its digest")
    return content


@define
class Writer:
    """The right to change a folder. `previous` is what it held, if anything."""

    folder: Path
    kind: str
    previous: Stored | None

    def save(
        self,
        parts: Mapping[str, object],
        *,
        keep: bool = False,
        exports: Mapping[str, str] | None = None,
    ) -> None:
        """Store these parts, in place of the old ones or, with `keep`, beside them."""
        with _disk_errors(self.folder):
            current = read_manifest(self.folder) if (self.folder / MANIFEST).exists() else None
            if current is None:
                (self.folder / _FIRST_SAVE).touch()
            (self.folder / OBJECTS).mkdir(exist_ok=True)
            kept = current.parts if keep and current else {}
            manifest = Manifest(self.kind, kept | {k: self._put(v) for k, v in parts.items()})
            if manifest != current:
                # No table or page may outlive the result that it shows.
                for path in list(self.folder.iterdir()):
                    if path.name in self._exported():
                        path.unlink()
                _sync_folder(self.folder / OBJECTS)
                _replace(self.folder, self.folder / MANIFEST, manifest.to_bytes())
                _sync_folder(self.folder)
            (self.folder / _FIRST_SAVE).unlink(missing_ok=True)
            for path in _object_files(self.folder):
                if path.name not in manifest.files:
                    path.unlink()
        for name, text in (exports or {}).items():
            self.export(name, text)

    def export(self, name: str, text: str) -> None:
        """Write a file for people, such as a CSV or a page. It can always be made again."""
        path, content = self.folder / name, text.encode()
        with _disk_errors(self.folder):
            if name not in (exported := self._exported()):
                _replace(self.folder, self.folder / _EXPORTS, "\n".join([*exported, name]).encode())
            if path.is_symlink() or not path.is_file() or path.read_bytes() != content:
                _replace(self.folder, path, content)

    def _exported(self) -> list[str]:
        """Listed, so that a file which the user put here is never taken for one of ours."""
        path = self.folder / _EXPORTS
        listed = (
            path.read_text("utf-8", "replace") if path.is_file() and not path.is_symlink() else ""
        )
        return [name for name in listed.splitlines() if name.endswith((".csv", ".html"))]

    def _put(self, value: object) -> list[str]:
        tree, paths, arrays = encode(value)
        text = json.dumps(tree | {"arrays": paths}, allow_nan=False, separators=(",", ":"))
        names = [self._put_file(text.encode(), "json")]
        if arrays:
            packed = io.BytesIO()
            np.savez(packed, *arrays, allow_pickle=False)
            names.append(self._put_file(packed.getbuffer(), "npz"))
        return names

    def _put_file(self, content: bytes | memoryview, suffix: str) -> str:
        path = self.folder / OBJECTS / f"{hashlib.sha256(content).hexdigest()}.{suffix}"
        if not path.exists():
            _replace(self.folder, path, content)
        return path.name


@contextmanager
def writing(folder: FolderPath, kind: str | None) -> Iterator[Writer]:
    """Hold a new, empty or result folder against other writers. `None` takes any result."""
    folder = Path(folder)
    existed = folder.exists()
    with _disk_errors(folder):
        _refuse_foreign(folder, kind)
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            cause = "Another cjlink is writing to this folder."
            raise InputError(cause, "Run this again when it has finished.", folder) from None
    try:
        previous = load(folder, kind) if (folder / MANIFEST).exists() else None
        yield Writer(folder, previous.manifest.kind if previous else str(kind), previous)
    finally:
        with suppress(OSError):
            (folder / _UNFINISHED).unlink(missing_ok=True)
            if not (folder / MANIFEST).exists():
                _leave_nothing(folder, existed)
        lock.release()


def _refuse_foreign(folder: Path, kind: str | None) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError("It is a file.", "Give a new or empty folder.", folder)
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    names -= {_LOCK, _UNFINISHED, ".DS_Store"}
    if kind is None or holds_result(folder):
        _manifest_of(folder, kind)
    elif names - ({OBJECTS, _FIRST_SAVE} if _FIRST_SAVE in names else set()):
        cause = "It is not empty, and it is not a cjlink result folder."
        raise InputError(cause, "Give a new or empty folder.", folder)


def _leave_nothing(folder: Path, existed: bool) -> None:
    if (folder / _FIRST_SAVE).exists():
        shutil.rmtree(folder / OBJECTS, ignore_errors=True)
        (folder / _FIRST_SAVE).unlink()
    (folder / _LOCK).unlink(missing_ok=True)
    if not existed:
        folder.rmdir()


@contextmanager
def _disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        mend = "What it held is intact. Free some space, or choose another folder."
        raise InputError(f"It cannot be written: {error.strerror}.", mend, folder) from None


def _replace(folder: Path, path: Path, content: bytes | memoryview) -> None:
    unfinished = folder / _UNFINISHED
    unfinished.unlink(missing_ok=True)
    with unfinished.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
