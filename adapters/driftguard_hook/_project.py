"""The project that a session works on: its folders, its remotes and its instruction files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

_LONGEST_FILE = 100_000


class Project:
    """The folders of a project, and what its git repository says.

    Git's files are read directly: running git in a stranger's folder can run their programs.
    """

    def __init__(self, opened: Sequence[str]) -> None:
        """`opened` holds the folders that the user opened, the main one first."""
        self.folder, self._others = opened[0], opened[1:]
        self.root = _repository_of(self.folder) or self.folder

    @cached_property
    def folders(self) -> list[str]:
        """The folders in which the agent may edit freely."""
        return list(dict.fromkeys((self.root, *self._others, *self._worktrees())))

    def files(self, *names: str) -> list[str]:
        """The files with these names, from the opened folder up to the root."""
        folders = (folder for folder in _upwards(self.folder) if holds(self.root, folder))
        paths = (os.path.join(folder, name) for folder in folders for name in names)
        return [path for path in paths if os.path.lexists(path)]

    def remotes(self) -> list[str]:
        """The git remotes, as web addresses with no credentials."""
        config = read_text(os.path.join(self._git_folder, "config"))
        urls = re.findall(r"(?m)^[ \t]*+(?:push)?url[ \t]*+=[ \t]*+(\S++)", config)
        places = (url.rpartition("://")[2].rpartition("@")[2] for url in urls if ":" in url[2:])
        return [f"https://{re.sub(r':(?![0-9]+/)', '/', p).removesuffix('.git')}" for p in places]

    @cached_property
    def _git_folder(self) -> str:
        """The `.git` folder that all the worktrees share."""
        own = _linked_folder(self.root) or os.path.join(self.root, ".git")
        return os.path.normpath(
            os.path.join(own, read_text(os.path.join(own, "commondir")).strip())
        )

    def _worktrees(self) -> Iterator[str]:
        listing, found = os.path.join(self._git_folder, "worktrees"), []
        with suppress(OSError):
            for name in os.listdir(listing):
                record = os.path.join(listing, name)
                link = os.path.join(record, read_text(os.path.join(record, "gitdir")).strip())
                # The link must lead back, or an unpacked archive could claim any folder.
                if _linked_folder(tree := os.path.dirname(os.path.normpath(link))) == record:
                    found.append(tree)
        yield from found
        if self.root in found and os.path.basename(self._git_folder) == ".git":
            yield os.path.dirname(self._git_folder)


def holds(folder: str, path: str) -> bool:
    """Whether the path is the folder, or lies below it."""
    folder, path = (os.path.normcase(os.path.normpath(each)) for each in (folder, path))
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def read_text(path: str) -> str:
    """The start of an ordinary file, or nothing."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(_LONGEST_FILE).decode("utf-8-sig", errors="replace")
    return ""


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)) and folder:
        yield folder


def _repository_of(start: str) -> str | None:
    """The root of the repository that holds a folder. A home folder in git does not count."""
    home = os.path.expanduser("~")
    below_home = (folder for folder in _upwards(start) if not holds(folder, home))
    return next((f for f in below_home if os.path.exists(os.path.join(f, ".git"))), None)


def _linked_folder(tree: str) -> str | None:
    """The folder that a worktree's `.git` file points to."""
    link = read_text(os.path.join(tree, ".git")).removeprefix("gitdir:").strip()
    return os.path.normpath(os.path.join(tree, link)) if link else None
