"""Change a result folder so that a crash at any moment leaves the old result or the new."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
from attrs import define
from filelock import FileLock, Timeout

from cjlink.errors import InputError, refusing_os_errors
from cjlink.store.codec import encode
from cjlink.store.folder import (
    FIRST_SAVE,
    OBJECTS,
    FolderPath,
    Stored,
    holds_result,
    load,
    manifest_of,
    object_files,
)
from cjlink.store.manifest import MANIFEST, Manifest, read_manifest

PAGE = "report.html"
_LOCK, _UNFINISHED, _EXPORTS = ".cjlink-lock", ".cjlink-unfinished", ".cjlink-exports"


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
                (self.folder / FIRST_SAVE).touch()
            (self.folder / OBJECTS).mkdir(exist_ok=True)
            kept = current.parts if keep and current else {}
            manifest = Manifest(self.kind, kept | {k: self._put(v) for k, v in parts.items()})
            if manifest != current:
                # No table or page may outlive the result that it shows.
                for path in list(self.folder.iterdir()):
                    if path.name in self._exported():
                        path.unlink()
                _sync_folder(self.folder / OBJECTS)
                self._replace(self.folder / MANIFEST, manifest.to_bytes())
                _sync_folder(self.folder)
            (self.folder / FIRST_SAVE).unlink(missing_ok=True)
            for path in object_files(self.folder):
                if path.name not in manifest.files:
                    path.unlink()
        self.export(exports or {})

    def export(self, files: Mapping[str, str]) -> None:
        """Write files for people, such as CSV tables or a page. They can always be made again."""
        for name, text in files.items():
            path, content = self.folder / name, text.encode()
            with _disk_errors(self.folder):
                if name not in (exported := self._exported()):
                    self._replace(self.folder / _EXPORTS, "\n".join([*exported, name]).encode())
                if path.is_symlink() or not path.is_file() or path.read_bytes() != content:
                    self._replace(path, content)

    def _exported(self) -> list[str]:
        """Listed, so that a file which the user put here is never taken for one of ours."""
        path = self.folder / _EXPORTS
        if path.is_symlink() or not path.is_file():
            return []
        listed = path.read_text("utf-8", "replace")
        return [name for name in listed.splitlines() if name.endswith((".csv", ".html", ".txt"))]

    def _put(self, value: object) -> list[str]:
        tree, arrays = encode(value)
        text = json.dumps(tree, allow_nan=False, separators=(",", ":"))
        names = [self._put_file(text.encode(), "json")]
        if arrays:
            packed = io.BytesIO()
            np.savez(packed, *arrays, allow_pickle=False)
            names.append(self._put_file(packed.getbuffer(), "npz"))
        return names

    def _put_file(self, content: bytes | memoryview, suffix: str) -> str:
        path = self.folder / OBJECTS / f"{hashlib.sha256(content).hexdigest()}.{suffix}"
        if not path.exists():
            self._replace(path, content)
        return path.name

    def _replace(self, path: Path, content: bytes | memoryview) -> None:
        unfinished = self.folder / _UNFINISHED
        unfinished.unlink(missing_ok=True)
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)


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


def writing_if(folder: FolderPath | None, kind: str) -> AbstractContextManager[Writer | None]:
    """A writer if a folder is given. Without one, the result stays in memory."""
    return nullcontext() if folder is None else writing(folder, kind)


def _refuse_foreign(folder: Path, kind: str | None) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError("It is a file.", "Give a new or empty folder.", folder)
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    names -= {_LOCK, _UNFINISHED, ".DS_Store"}
    if kind is None or holds_result(folder):
        manifest_of(folder, kind)
    elif names - ({OBJECTS, FIRST_SAVE} if FIRST_SAVE in names else set()):
        cause = "It is not empty, and it is not a cjlink result folder."
        raise InputError(cause, "Give a new or empty folder.", folder)


def _leave_nothing(folder: Path, existed: bool) -> None:
    if (folder / FIRST_SAVE).exists():
        shutil.rmtree(folder / OBJECTS, ignore_errors=True)
        (folder / FIRST_SAVE).unlink()
    (folder / _LOCK).unlink(missing_ok=True)
    if not existed:
        folder.rmdir()


def _disk_errors(folder: Path) -> AbstractContextManager[None]:
    mend = "What it held is intact. Free some space, or choose another folder."
    return refusing_os_errors(folder, "written", mend)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
