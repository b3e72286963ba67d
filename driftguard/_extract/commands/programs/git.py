"""Git, and the command lines of code hosts."""

from __future__ import annotations

import re

from driftguard._extract.commands.addresses import request
from driftguard._extract.commands.flow import EMPTY, SECRETS, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.programs.readers import read_input
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

INDEX = ".git/index"
"""Stands for all that is staged or committed."""

_READS = word_list("commands_programs", "git.reading_verbs")
_SHARED_BRANCHES = word_list("commands_programs", "git.shared_branches")
_DISCARD_CUES: str = entry("commands_programs", "git.discard_cues")
_UNTRACKED_CUES: str = entry("commands_programs", "git.untracked_cues")
_RUNS = tuple(entry("commands_programs", "git.running_settings").split())
_VALUE_OPTIONS = entry("commands_programs", "git.value_options")
_HOST_VALUE_OPTIONS = entry("commands_programs", "git.host_value_options")
_HOST_POSTING_VERBS = tuple(entry("commands_programs", "git.host_posting_verbs").split())


@program("git")
def _git(call: Invocation) -> Flow:
    leading = Options(call.arguments, "-C -c --git-dir --work-tree", leading=True)
    verb, *rest = leading.operands or ["help"]
    for setting in leading.values("-c"):
        _configure(call, *setting.partition("=")[::2], lasting=False)
    if verb in _READS:
        files = [w.rpartition(":")[2] for w in rest if verb == "show" and ":" in w and w[0] != "-"]
        return read_input(call, files).changed
    options = Options(rest, _VALUE_OPTIONS)
    operands = options.operands
    if verb == "push":
        _push(call, options)
    elif verb == "add":
        content = call.shell.read(operands or ["."]).changed
        call.shell.files[INDEX] = call.shell.files.get(INDEX, EMPTY) | content
        call.emit(Operation(Effect.WRITE, "stages files", reads=content.reads, writes=(INDEX,)))
    elif verb in ("clone", "fetch", "pull", "ls-remote") and ":" in "".join(operands[:1]):
        request(call.shell, "GET", operands[:1], call.carried)
    elif verb == "remote" and operands[:1] in (["add"], ["set-url"]) and len(operands) > 2:
        call.shell.variables[f"remote {operands[1]}"] = operands[2]
        address = (str(operands[2]),)
        call.emit(Operation(Effect.WRITE, "sets where pushes go", destinations=address))
    elif verb in ("filter-branch", "filter-repo"):
        call.risks(Effect.DESTROY, "rewrites all history", "rewrite history scrub")
    elif (verb, operands[:1]) == ("reflog", ["expire"]):
        call.risks(Effect.DESTROY, "erases the means to recover commits", "reflog")
    elif verb == "rm" and not options.has("--cached"):
        for path in operands:
            call.shell.delete(path, tree=options.has("-r"))
    elif verb == "clean" and options.has("-f --force") and not (operands or options.has("-n -X")):
        call.risks(Effect.DESTROY, "deletes every untracked file", _UNTRACKED_CUES)
    elif (verb, operands) == ("stash", ["clear"]):
        call.risks(Effect.DESTROY, "deletes every stash", "stash stashes")
    elif (verb == "reset" and options.has("--hard")) or _restores_all(verb, options):
        call.risks(Effect.DESTROY, "discards all uncommitted work", _DISCARD_CUES)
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
        call.does(Effect.WRITE, "changes the local repository")
    return EMPTY


def _restores_all(verb: str, options: Options) -> bool:
    """`git checkout -- .` and `git restore .`, unless only the index is meant."""
    only_unstages = options.has("-S --staged") and not options.has("-W --worktree")
    everything = any(word in (".", "./", ":/", "*") for word in options.operands)
    return verb in ("checkout", "restore") and everything and not only_unstages


def _configure(call: Invocation, key: str, value: str, *, lasting: bool) -> None:
    key = key.lower()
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
    remote = str(call.shell.variables.get(f"remote {remote}", remote))
    branches = [s.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for s in specs]
    content = Flow(reads=(INDEX,)) | call.shell.files.get(INDEX, EMPTY)
    call.emit(content.sent("pushes commits", remote)._replace(targets=tuple(branches)))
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
    valued = _HOST_VALUE_OPTIONS
    options = Options(call.arguments, valued)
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
        return request(call.shell, method, [url], content | call.shell.read(files))
    if (noun, verb) == ("auth", "token"):
        return SECRETS
    if verb in ("delete", "archive"):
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
    elif verb in _HOST_POSTING_VERBS:
        files = options.values("-F --body-file --notes-file") + (
            rest[1:] if noun == "release" else []
        )
        content |= call.shell.read(files) | Flow("\n".join(options.values("-b --body -t --title")))
        call.emit(content.sent("posts to a code host", place))
    elif verb in ("view", "list", "status", "diff", "checks", "watch", "") or noun == "search":
        call.does(Effect.READ, "reads from a code host")
    else:
        call.does(Effect.WRITE, "changes something on a code host", rest)
    return EMPTY
