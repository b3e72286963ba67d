"""Reading and writing whole files: settings, specs, models and the commands' output."""

from __future__ import annotations

import codecs
import json
import os
import re
from contextlib import suppress
from typing import Any

_LONGEST_QUOTED = 120
_TOML_SLIPS = {
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r'"[^"]*\\': "a backslash needs single quotes, as in 'C:\\work'",
    "[\u201c\u201d\u2018\u2019]": "use straight quotes",
    "\xa0": "it holds a no-break space",
}


def home_folder() -> str:
    """Where the commands keep their store, the trusted settings and the hook's notes."""
    return os.path.abspath(os.path.expanduser(os.environ.get("DRIFTGUARD_HOME") or "~/.driftguard"))


def parse_toml(data: bytes) -> dict[str, Any]:
    """Read TOML as editors save it. A ValueError says what is wrong, but not in which file."""
    import tomllib

    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not valid text; save the file as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"not valid TOML: {error}{_faulty_line(text, error)}") from None


def _faulty_line(text: str, error: Exception) -> str:
    """The parser gives only a place, and of an invisible character that tells nothing."""
    place = re.search(r"at line (\d+),", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()[:_LONGEST_QUOTED]
    advice = (f"; {hint}" for slip, hint in _TOML_SLIPS.items() if re.search(slip, line))
    return f" in {line!r}{next(advice, '')}" if line else ""


def read_model_json(path: str | os.PathLike[str], error_type: type[ValueError] = ValueError) -> Any:
    """The JSON in a model file. Raises `error_type`, which names the file."""
    try:
        with open(path, "rb") as file:
            return json.loads(file.read())
    except OSError as error:
        raise error_type(f"cannot read the model {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise error_type(f"the model {path} is damaged: it is not JSON ({error})") from None


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Write a file, replacing an old one only once the new is whole. An OSError names `path`."""
    folder, name = os.path.split(path)
    in_place = os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))
    partial = os.path.join(folder, f".{name}.{os.getpid()}.partial")
    try:
        with open(path if in_place else partial, "wb") as file:
            file.write(text.encode(errors="backslashreplace"))
        if not in_place:
            os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.unlink(partial)


def write_model_json(
    path: str | os.PathLike[str], kind: str, version: int, content: dict[str, Any]
) -> None:
    """Write a model file: its format, version and checksum, then each key on a line of its own."""
    document = {"format": kind, "version": version, "checksum": checksum_of(content), **content}
    lines = (f"{json.dumps(key)}:{_compact(value)}" for key, value in document.items())
    write_whole(path, "{\n" + ",\n".join(lines) + "\n}\n")


def checksum_of(content: dict[str, Any]) -> str:
    from hashlib import sha256  # The hook's quickest path imports this module, and needs no hash.

    return sha256(_compact(content).encode()).hexdigest()


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)
