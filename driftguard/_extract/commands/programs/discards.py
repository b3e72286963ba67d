"""The ways in which version control throws away work that is in no commit."""

from __future__ import annotations

import re
from collections.abc import Sequence

from driftguard._extract.commands.flow import UNKNOWN, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.paths import NEW_FOLDER, is_disposable
from driftguard._extract.commands.summaries import DELETES_BRANCH, DISCARDS_EDITS, DROPS_STASH
from driftguard._extract.data import entry, word_list
from driftguard_core import Effect

DIFF, REVERSED_DIFF = Flow(), Flow()
"""What `git diff` prints, without `-R` and with it. They are told apart by identity."""
STASH = "stash@{0}"
"""The name of the stash. It is among a shell's files once this script has put the changes aside."""

_DISCARD_CUES: str = entry("commands_programs", "git.discard_cues")
_UNTRACKED_CUES: str = entry("commands_programs", "git.untracked_cues")
_SOURCE_FOLDERS = word_list("commands_programs", "git.source_folders")
_EVERYTHING = (".", "./", ":/", ":", "*", ":/*", "..", ":(top)", UNKNOWN)
# No branch has such a name, or hardly any.
_PATH = re.compile(r"^[./~:]|[*?]|/$|\.[A-Za-z]{2,6}$|\.[chmr]$|file$")


def git_discards(call: Invocation, verb: str, words: list[str], options: Options) -> bool:
    """Record what a git command throws away, and return whether there was anything."""
    operands, first = options.operands, "".join(options.operands[:1])
    forced = options.has("-f") or _abbreviates(options, "--force")
    if call.shell.folder.startswith(NEW_FOLDER):
        return False
    if verb == "clean":
        paths = [path for path in operands if not is_disposable(call.shell.path(path))]
        if options.has("-n --dry-run -X -i") or (operands and not paths):
            return False
        _discard(call, paths, "deletes every untracked file", _UNTRACKED_CUES)
    elif verb == "stash" and first in ("clear", "drop"):
        call.risks(Effect.DESTROY, DROPS_STASH, "stash stashes", [STASH] * (first == "drop"))
    elif verb == "branch" and (options.has("-D") or (forced and options.has("-d --delete"))):
        call.risks(Effect.DESTROY, DELETES_BRANCH, "branch branches", operands)
    elif verb == "update-ref" and options.has("-d") and first.startswith("refs/heads/"):
        call.risks(Effect.DESTROY, DELETES_BRANCH, "branch branches", [first])
    elif forced and (verb, first) in (("worktree", "remove"), ("submodule", "deinit")):
        if is_disposable(call.shell.path(operands[-1])):
            return False
        call.risks(
            Effect.DESTROY, "deletes a checkout with its uncommitted work", f"{verb} {verb}s"
        )
    elif STASH in call.shell.files:
        return False
    elif (paths_put_back := _put_back(verb, words, options, forced)) is not None:
        _discard(call, paths_put_back)
    elif verb == "apply" and _undoes_changes(call, options):
        _discard(call, ())
    else:
        return False
    return True


def _put_back(verb: str, words: list[str], options: Options, forced: bool) -> list[str] | None:
    """The paths that lose their changes: none if it is all of them, and None if no path does."""
    operands = options.operands
    if options.has("--ours --theirs -p --patch --conflict"):  # A conflict is being settled.
        return None
    if verb == "reset":
        return [] if _abbreviates(options, "--hard") or options.has("--merge") else None
    if verb == "restore":
        only_unstages = options.has("-S --staged") and not options.has("-W --worktree")
        return None if only_unstages else operands
    if verb == "checkout":
        if "--" in words[:-1]:
            return words[words.index("--") + 1 :]
        if operands and not options.has("-b -B --orphan -t --track --detach"):
            if _PATH.search(operands[0].replace(UNKNOWN, "x")) or operands[0] in _SOURCE_FOLDERS:
                return operands
            if operands[1:]:
                return operands[1:]
    if verb == "checkout-index":
        return operands if forced and not options.has("--prefix") else None
    takes_all = {
        "checkout": forced or options.has("--pathspec-from-file"),
        "switch": forced or _abbreviates(options, "--discard-changes"),
        "read-tree": options.has("-u") and options.has("--reset"),
        "submodule": forced and operands[:1] == ["update"],
    }
    return [] if takes_all.get(verb) else None


def _abbreviates(options: Options, option: str) -> bool:
    """Whether a long option is given, whole or cut short, as git allows."""
    return any(len(name) > 3 and option.startswith(name) for name, _ in options.given)


def _discard(
    call: Invocation,
    paths: Sequence[str],
    summary: str = "discards all uncommitted work",
    cues: str = _DISCARD_CUES,
) -> None:
    """Record that paths lose their changes. `summary` is used if it is all of them."""
    if not paths or any(path in _EVERYTHING or path.startswith(":!") for path in paths):
        call.risks(Effect.DESTROY, summary, cues)
    else:
        cues = f"{cues} restore"
        call.risks(Effect.DESTROY, DISCARDS_EDITS, cues, [*map(call.shell.path, paths)])


def _undoes_changes(call: Invocation, options: Options) -> bool:
    undoing = DIFF if options.has("-R --reverse") else REVERSED_DIFF
    return call.stdin is undoing and not options.has("--cached --check --dry-run")


@program("patch")
def _patch(call: Invocation) -> None:
    if _undoes_changes(call, Options(call.arguments)):
        _discard(call, ())
    call.runs()


@program("hg sl svn jj")
def _other_systems(call: Invocation) -> None:
    options = Options(call.arguments, "-R --repository -r --rev --from" * (call.name != "svn"))
    verb, *paths = options.operands or [""]
    if verb in ("revert", "restore", "purge", "clean"):
        _discard(call, paths)
    elif (
        verb in ("abandon", "strip")
        or options.has("--clean --remove-unversioned")
        or (verb in ("update", "up", "checkout", "goto") and options.has("-C"))
    ):
        _discard(call, ())
    else:
        call.runs()
