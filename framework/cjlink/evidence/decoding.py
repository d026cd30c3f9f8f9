"""A file's bytes as text."""

from contextlib import suppress

from cjlink.errors import InputError


def decoded(data: bytes, encoding: str | None = None, file: object = None) -> str:
    try:
        text = data.decode(encoding or _encoding(data))
    except LookupError:
        mend = "Give --encoding a name such as utf-8, cp1252 or shift_jis."
        raise InputError(f"There is no encoding called {encoding!r}.", mend, file) from None
    except UnicodeError:
        cause = f"The file is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text."
        mend = "Save it as UTF-8 text or as .xlsx, or name its encoding with --encoding."
        raise InputError(cause, mend, file) from None
    # Files that were joined end to end have a byte-order mark each.
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _encoding(data: bytes) -> str:
    # Asked about valid UTF-8, the detector sometimes prefers cp1252, and garbles IDs such as µ1.
    with suppress(UnicodeError):
        if "\0" not in data.decode():
            return "utf-8"
    from charset_normalizer import from_bytes

    allowed = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else ["cp1252"]
    best = from_bytes(data, cp_isolation=allowed, threshold=float("inf")).best()
    return best.encoding if best else "utf-8"
