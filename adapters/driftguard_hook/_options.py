"""The hook's options. Typer takes longer to import than the hook may take in all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from driftguard_hook._hosts import ALIASES, HOSTS

if TYPE_CHECKING:
    from argparse import ArgumentParser

_HOW_TO_INSTALL = "`driftguard hook install` adds the hook, and with --remove takes it out."


def parse(argv: Sequence[str]) -> dict[str, Any]:
    """The options, as arguments for `install` or `handle`. Raises SystemExit or ValueError."""
    match argv:  # What `install` usually writes needs no parser.
        case []:
            return {}
        case ["--host", host, "--timeout", "600"] if host in HOSTS:
            return {"host": host, "timeout": 600}
        case ["install", *rest]:
            return vars(_for_installing().parse_args(rest))
        case [word, *_] if not word.startswith("-"):
            raise ValueError(f"there is no command {word!r}. {_HOW_TO_INSTALL}")
    return vars(_for_an_event().parse_args(argv))


def _for_installing() -> ArgumentParser:
    parser = _parser(
        "driftguard hook install",
        "Add the hook to a coding agent's settings file, and keep the rest.",
        default_host="the one whose folder the file is in, else claude-code",
    )
    parser.add_argument("file", nargs="?", help="default: the host's own file in this folder")
    parser.add_argument("--remove", action="store_true", help="take the hook out again")
    parser.add_argument(
        "--shell",
        choices=("sh", "powershell"),
        help="what runs the hook; default: powershell on Windows, else sh",
    )
    parser.add_argument(
        "--no-resident",
        dest="resident",
        action="store_false",
        help="keep no process between events, which makes each slower",
    )
    return parser


def _for_an_event() -> ArgumentParser:
    parser = _parser(
        "driftguard hook",
        "Judge one event of a coding agent, read as JSON from standard input.",
        default_host="told from the event",
    )
    parser.add_argument(
        "--timeout",
        type=seconds,
        default=30,
        metavar="SECONDS",
        help="how long the host waits for the hook; default: %(default)s",
    )
    parser.epilog = (
        f"{_HOW_TO_INSTALL} With --resident, a process keeps the guard loaded between events."
    )
    return parser


def _parser(command: str, description: str, *, default_host: str) -> ArgumentParser:
    """A parser with the options that both commands take."""
    from argparse import ArgumentParser, HelpFormatter

    # With a width given, argparse does not import shutil to find one.
    layout = partial(HelpFormatter, width=80)
    parser = ArgumentParser(
        command, description=description, formatter_class=layout, allow_abbrev=False
    )
    parser.add_argument(
        "--host",
        type=lambda name: ALIASES.get(name, name),
        choices=HOSTS,
        help=f"default: {default_host}",
    )
    parser.add_argument("--pause-as-block", action="store_true", help="deny instead of asking")
    parser.add_argument(
        "--config", metavar="FILE", help="your settings, in place of the usual file"
    )
    return parser


def seconds(text: str) -> int:
    """A timeout. argparse shows this function's name for a bad one."""
    if not 0 < int(text) < 1_000_000:
        raise ValueError(text)
    return int(text)
