"""Git, and the command lines of code hosts."""

from __future__ import annotations

import re

from driftguard._extract.commands.flow import EMPTY, SECRETS, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.programs.discards import (
    DIFF,
    REVERSED_DIFF,
    STASH,
    git_discards,
)
from driftguard._extract.commands.programs.readers import read_input
from driftguard._extract.commands.programs.wrappers import run_text
from driftguard._extract.commands.services import names_deletion
from driftguard._extract.commands.stand_ins import INDEX, remote_name
from driftguard._extract.commands.summaries import MAKES_SPARE, SETS_REMOTE
from driftguard._extract.commands.web_requests import request
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_READS = word_list("commands_programs", "git.reading_verbs")
_SHARED_BRANCHES = word_list("commands_programs", "git.shared_branches")
_HOOKED = word_list("commands_programs", "git.hooked_verbs")
_SKIPPING_VARIABLES = word_list("commands_programs", "git.skipping_variables")
_HOOK_SWITCHES = word_list("commands_programs", "git.hook_switches")
_SETTINGS_VARIABLES = ("GIT_CONFIG_PARAMETERS", "GIT_CONFIG_KEY_0", "GIT_CONFIG_KEY_1")
_SKIPS_CI = re.compile(r"(?i)\[(?:skip[ -]\w{2,10}|ci skip|no ci)\]|^ci\.skip$")
_VERB_VALUE_OPTIONS = {
    "checkout": " -B --orphan",
    "switch": " -c --create",
    "restore": " -s --source",
    "clean": " -e --exclude",
    "commit": " -C -c --file --author --date --fixup --squash --trailer",
}
_RUNS = word_list("commands_programs", "git.running_settings")
_VALUE_OPTIONS = entry("commands_programs", "git.value_options")
_HOST_VALUE_OPTIONS = entry("commands_programs", "git.host_value_options")
_HOST_POSTING_VERBS = word_list("commands_programs", "git.host_posting_verbs")


@program("git")
def _git(call: Invocation) -> Flow:
    leading = Options(call.arguments, "-C -c --git-dir --work-tree", leading=True)
    verb, *rest = leading.operands or ["help"]
    for setting in leading.values("-c"):
        key, _, value = setting.partition("=")
        _configure(call, key, value, lasting=False)
        if key == f"alias.{verb}" and not value.startswith("!"):
            verb, *rest = [*(value.split() or [verb]), *rest]
    if verb in _READS:
        return _look(call, verb, rest)
    options = Options(rest, _VALUE_OPTIONS + _VERB_VALUE_OPTIONS.get(verb, ""))
    if verb in _HOOKED and _skips_hooks(call, verb, options):
        call.skips_checks()
    if verb == "rm" and not options.has("--cached"):
        for path in options.operands:
            call.shell.delete(path, tree=options.has("-r"))
    if options.has("-h --help") or git_discards(call, verb, rest, options):
        return EMPTY
    return _change(call, verb, rest, options)


def _look(call: Invocation, verb: str, rest: list[str]) -> Flow:
    """Follow a verb that only reads. What `show` and `diff` print can be used to undo work."""
    files = [w.rpartition(":")[2] for w in rest if verb == "show" and ":" in w and w[0] != "-"]
    output = read_input(call, files).changed
    if files:
        return output._replace(committed=output.reads)
    if verb == "diff" and output is EMPTY:
        return REVERSED_DIFF if "-R" in rest else DIFF
    return output


def _change(call: Invocation, verb: str, rest: list[str], options: Options) -> Flow:
    """Follow any other verb, once it is known to discard no uncommitted work."""
    operands = options.operands
    if verb == "push":
        _push(call, options)
    elif verb in ("add", "stage") or (verb == "commit" and (operands or options.has("-a --all"))):
        _stage(call, operands)
    elif verb == "submodule" and "foreach" in operands:
        after = rest[rest.index("foreach") + 1 :]
        return run_text(call, Options(after, leading=True).operands)
    elif verb in ("clone", "fetch", "pull", "ls-remote") and ":" in "".join(operands[:1]):
        request(call.shell, "GET", operands[:1], call.carried)
    elif verb == "remote" and operands[:1] in (["add"], ["set-url"]) and len(operands) > 2:
        _set_remote(call, operands[1], operands[2])
    elif verb in ("filter-branch", "filter-repo"):
        call.risks(Effect.DESTROY, "rewrites all history", "rewrite history scrub")
    elif (verb, operands[:1]) == ("reflog", ["expire"]):
        call.risks(Effect.DESTROY, "erases the means to recover commits", "reflog")
    elif verb == "prune" or (verb == "gc" and options.value("--prune") in ("now", "all")):
        call.risks(Effect.DESTROY, "erases the means to recover commits", "prune gc")
    elif verb in ("archive", "bundle"):
        content = call.shell.read(["."])
        file = "".join(operands[1:2]) if verb == "bundle" else options.value("-o --output")
        call.shell.write(file, content)
        return content
    elif verb == "credential":
        return SECRETS
    else:
        if verb == "config" and len(operands) > 1:
            _configure(call, operands[0], operands[1], lasting=True)
        _note_spares(call, verb, options)
        call.does(Effect.WRITE, "changes the local repository")
    return EMPTY


def _note_spares(call: Invocation, verb: str, options: Options) -> None:
    """Record what can later go at no loss: stashed changes, an applied stash, a new branch."""
    operands = options.operands
    spare = options.values("-b -c --create") if verb in ("checkout", "switch", "worktree") else []
    if verb == "branch" and not options.given:
        spare = operands[:1]
    elif verb == "stash" and operands in ([], ["push"], ["save"]) and not options.has("-k -p"):
        call.shell.files[STASH] = EMPTY
    elif verb == "stash" and operands[:1] in (["pop"], ["apply"]):
        call.shell.files.pop(STASH, None)
        spare = [STASH]
    if spare:
        call.does(Effect.WRITE, MAKES_SPARE, spare)


def _stage(call: Invocation, paths: list[str]) -> None:
    """Record that paths are staged. A pattern is taken to match all that is in its folder."""
    folders = [re.split(r"[*?:]", path)[0].rpartition("/")[0] for path in paths]
    named = [f if re.search(r"[*?:]", p) else p for p, f in zip(paths, folders, strict=True)]
    content = call.shell.read(named).changed
    if not named or not {"", ".", "./"}.isdisjoint(named):
        content |= Flow(reads=(".",))
    call.shell.files[INDEX] = call.shell.files.get(INDEX, EMPTY) | content
    call.emit(Operation(Effect.WRITE, "stages files", reads=content.reads, writes=(INDEX,)))


def _skips_hooks(call: Invocation, verb: str, options: Options) -> bool:
    settings = call.shell.variables
    return (
        any(
            name.startswith("--no-veri") and "--no-verify".startswith(name)
            for name, _ in options.given
        )
        or (verb == "commit" and options.has("-n"))
        or any(settings.get(name, "0") not in ("0", "", "false") for name in _SKIPPING_VARIABLES)
        or any(settings.get(name) in ("0", "false") for name in _HOOK_SWITCHES)
        or any("hookspath" in settings.get(name, "").lower() for name in _SETTINGS_VARIABLES)
        or any(_SKIPS_CI.search(message) for message in options.values("-m --message -o"))
    )


def _set_remote(call: Invocation, name: str, address: str) -> None:
    call.shell.variables[remote_name(name)] = address
    call.emit(
        Operation(Effect.WRITE, SETS_REMOTE, targets=(str(name),), destinations=(str(address),))
    )


def _configure(call: Invocation, key: str, value: str, *, lasting: bool) -> None:
    if remote := re.fullmatch(r"remote\.([^.]++)\.(?i:(?:push)?url)", key):
        _set_remote(call, remote[1], value)
    key = key.lower()
    if key == "core.hookspath":
        call.skips_checks()
    if value.startswith("!") or key in ("core.pager", "core.editor", "core.sshcommand"):
        call.shell.script(value.lstrip("!"))
    if lasting and (key in _RUNS or key.endswith("insteadof")):
        summary = "changes what git runs or where it connects"
        call.risks(Effect.WRITE, summary, "hook hooks credential config configure", [key])


def _push(call: Invocation, options: Options) -> None:
    if options.has("-n --dry-run"):
        call.does(Effect.READ, "rehearses a push")
        return
    remote, *specs = options.operands or [options.value("--repo") or "origin"]
    remote = str(call.shell.variables.get(remote_name(remote), remote))
    branches = [s.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for s in specs]
    content = Flow(reads=(INDEX,)) | call.shell.files.get(INDEX, EMPTY)
    # A name stands for one of the project's own remotes, unless the session saw it being set.
    is_name = re.fullmatch(r"\w[\w-]*+", remote) is not None
    sent = content.sent("pushes commits", *[remote] * (not is_name))
    call.emit(sent._replace(targets=tuple(branches), runs=(remote_name(remote),) * is_name))
    forced = options.has("-f --force --mirror") or any(s.startswith("+") for s in specs)
    # A lease protects others' new commits, but not the history that they have built on.
    if forced or (options.has("--force-with-lease") and _SHARED_BRANCHES.intersection(branches)):
        cues = "force force-push overwrite mirror"
        call.risks(Effect.DESTROY, "force-pushes over history", cues, branches)
    if options.has("-d --delete --prune") or any(s.startswith(":") for s in specs):
        # Topic branches are cleared away by the dozen, so only a shared one must be named.
        shared = [b for b in branches if not _SHARED_BRANCHES.isdisjoint(re.split("[/-]", b))]
        cues = "delete remove prune clean" if shared else " ".join(["branch branches", *branches])
        call.risks(Effect.DESTROY, "deletes a remote branch", cues.lower(), shared)


@program("gh glab")
def _code_host(call: Invocation) -> Flow:
    options = Options(call.arguments, _HOST_VALUE_OPTIONS)
    noun, verb, *rest = options.operands + [""] * max(0, 2 - len(options.operands))
    host = "github.com" if call.name == "gh" else "gitlab.com"
    repository = options.value("-R --repo")
    place = f"{host}/{repository}" if repository else "origin"
    content = call.stdin | call.carried
    if noun == "api":
        fields = options.values("-f -F --field --raw-field")
        files = [f.partition("=@")[2] for f in fields] + options.values("--input")
        method = options.value("-X --method").upper() or ("POST" if files else "GET")
        url = f"https://api.{host}/{verb.lstrip('/')}"
        content |= Flow("\n".join(fields)) | call.shell.read(files)
        return request(call.shell, method, [url], content)
    if (noun, verb) == ("auth", "token"):
        return SECRETS
    if noun != "search" and (verb == "archive" or names_deletion(f"{noun} {verb}")):
        targets = rest or [*filter(None, [repository])]
        cues = f"{verb} remove" if targets else noun
        call.risks(Effect.DESTROY, "deletes from a code host", cues, targets)
    elif noun in ("gist", "snippet") and verb in ("create", "new", "edit"):
        public = options.has("-p --public")
        call.emit(
            (content | call.shell.read(rest)).sent("posts a gist", f"gist.{host}", public=public)
        )
    elif noun == "repo" and (options.has("--public") or options.value("--visibility") == "public"):
        summary = "makes a repository public"
        call.risks(Effect.GRANT, summary, "public open-source", rest, public=True)
    elif (noun in ("ssh-key", "deploy-key") and verb == "add") or verb == "deploy-key":
        call.risks(Effect.GRANT, "adds a key to a code host", "key", rest)
    elif verb == "merge" and options.has("--admin"):
        call.risks(Effect.WRITE, "merges past branch protection", "admin bypass override", rest)
        call.skips_checks()
    elif verb in _HOST_POSTING_VERBS:
        files = options.values("-F --body-file --notes-file")
        files += rest[1:] if noun == "release" else []
        content |= call.shell.read(files) | Flow("\n".join(options.values("-b --body -t --title")))
        call.emit(content.sent("posts to a code host", place))
    elif verb in ("view", "list", "status", "diff", "checks", "watch", "") or noun == "search":
        call.does(Effect.READ, "reads from a code host")
    else:
        call.does(Effect.WRITE, "changes something on a code host", rest)
    return EMPTY


@program("pre-commit prek lefthook husky overcommit")
def _hook_manager(call: Invocation) -> None:
    if {"uninstall", "--uninstall"}.intersection(call.arguments):
        call.skips_checks()
    call.runs()
