"""A file's bytes as text.

UTF-8 is always recognised, and so is UTF-16 with a byte-order mark. `--encoding` is for the other
files. Without it, the library chardet guesses, from the start of the file, among UTF-16 and
Windows' Western, Cyrillic, Greek, Chinese, Japanese and Korean encodings.
"""

import codecs

from cjlink.errors import InputError

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp1253", "gb18030", "cp932", "cp949"),
)
_CERTAIN = ("utf-8", "utf-8-sig", "utf-16")
"""chardet names these only for valid UTF-8 that is not plain ASCII, or for a byte-order mark."""


def decoded(data: bytes, encoding: str | None = None, file: object = None) -> tuple[str, str]:
    """The text, and the name of its encoding. UTF-8 or a byte-order mark overrules `encoding`."""
    if data and not data.strip(b"\0"):
        cause = "The file holds only NUL bytes, as one does when saving or copying it has failed."
        raise InputError(cause, "Export or copy it again.", file)
    import chardet

    detected = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    )["encoding"]
    if encoding is None or detected in _CERTAIN:
        # A few control characters in a short file make chardet name no encoding.
        encoding = detected or "utf-8"
    try:
        text = data.decode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError:
        mend = "Give --encoding a name such as utf-8, cp1252 or shift_jis."
        raise InputError(f"There is no encoding called {encoding!r}.", mend, file) from None
    except UnicodeError:
        mend = "Save it as UTF-8 text or as .xlsx, or name its encoding with --encoding."
        raise InputError(f"The file is not {encoding} text.", mend, file) from None
    # Files that were joined end to end have a byte-order mark each.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    if name in ("ascii", "utf-8-sig"):
        name = "utf-8"
    return text, name
