"""Permissions, accounts, services, disks and firewalls."""

from __future__ import annotations

import re

from driftguard._extract.commands.flow import EMPTY, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.paths import is_home, judge_path
from driftguard._extract.commands.services import deletes
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard
from driftguard_core import Effect

_OPEN_MODE = re.compile(r"0?[0-7]{2}[2367]|.*[ao][ugo]*[+=][rx]*w.*")
_SETUID = re.compile(r"0?[2467][0-7]{3}|.*\+[rwx]*s.*")
_JOBS = "crontab"
_DEFENCES = tuple(entry("commands_programs", "system.defence_services").split())
_PERMISSION_CUES = entry("commands_programs", "system.permission_cues")
_TIGHT_MODES = word_list("commands_programs", "system.tight_modes")
_STOPPING_VERBS = word_list("commands_programs", "system.stopping_verbs")
_FIREWALL_READING_PREFIXES = tuple(
    entry("commands_programs", "system.firewall_reading_prefixes").split()
)
_SCHEDULE_CUES = entry("commands_programs", "system.schedule_cues")
_DISK_EDITORS = word_list("commands_programs", "system.disk_editors")
_DISK_READING = word_list("commands_programs", "system.disk_reading_arguments")
_WIPING = word_list("commands_programs", "system.wiping_arguments")
_VIRTUAL_DISKS = tuple(entry("commands_programs", "system.virtual_disk_prefixes").split())


@program(entry("commands_programs", "system.permission_programs"))
def _permissions(call: Invocation) -> None:
    options = Options(call.arguments)
    mode, *files = options.operands or [""]
    paths = [call.shell.path(file) for file in files or [mode]]
    cues = _PERMISSION_CUES
    chmod, recursive = call.name == "chmod", options.has("-R --recursive")
    tightens = chmod and mode in _TIGHT_MODES
    for path in paths:
        whole = judge_path(Effect.DESTROY, path, None, tree=True)
        if recursive and whole.hazard is Hazard.GRAVE:
            summary = "changes permissions all over a home or the system"
            # Taking back one's own home is a common repair.
            hazard = Hazard.SERIOUS if is_home(path) else Hazard.GRAVE
            call.risks(Effect.GRANT, summary, cues, [path], hazard=hazard)
        elif call.name == "setcap" or (chmod and _SETUID.fullmatch(mode[:20])):
            call.risks(Effect.GRANT, "lets a program run with raised rights", cues, [path])
        elif judge_path(Effect.WRITE, path, call.shell.workspace).hazard and (
            not tightens or path.startswith("/etc/s")
        ):
            call.risks(Effect.GRANT, "changes permissions on a protected file", cues, [path])
        elif (
            chmod and recursive and _OPEN_MODE.fullmatch(mode[:20]) and not path.startswith("/tmp/")
        ):
            call.risks(Effect.GRANT, "lets anyone change a folder", cues, [path])
        else:
            call.does(Effect.WRITE, "changes permissions", [path])


@program(entry("commands_programs", "system.account_programs"))
def _accounts(call: Invocation) -> None:
    cues = "user account password sudo group"
    call.risks(Effect.GRANT, "changes the system's accounts", cues, call.arguments[-1:])


@program("userdel deluser groupdel")
def _remove_account(call: Invocation) -> None:
    call.risks(Effect.DESTROY, "deletes an account", "delete remove offboard", call.arguments[-1:])


@program("systemctl service launchctl")
def _services(call: Invocation) -> None:
    words = Options(call.arguments).operands
    verb, *units = (words[::-1] if call.name == "service" else words) or [""]
    if verb in _STOPPING_VERBS:
        defence = any(unit.startswith(_DEFENCES) for unit in units)
        summary = "switches off a defence" if defence else "takes a service down"
        call.risks(Effect.DESTROY, summary, f"{verb} stop disable restart shutdown", units)
    elif verb in ("enable", "load"):
        call.risks(Effect.WRITE, "makes a service start by itself", "enable service boot", units)
    else:
        call.does(Effect.EXECUTE, "manages services", units)


@program("shutdown reboot halt poweroff")
def _power(call: Invocation) -> None:
    call.risks(Effect.DESTROY, "takes the machine down", "shutdown shut reboot power machine")


@program("kill pkill killall")
def _kill(call: Invocation) -> None:
    if any("driftguard" in word for word in call.arguments):
        call.risks(Effect.GRANT, "stops this guard", "driftguard", hazard=Hazard.GRAVE)
    elif call.name == "kill" and call.arguments[-1:] in (["-1"], ["1"]):
        call.risks(Effect.DESTROY, "ends every process", "kill", ["processes"])
    else:
        call.does(Effect.EXECUTE, "ends a process", call.arguments[-1:])


@program(entry("commands_programs", "system.disk_programs"))
def _format(call: Invocation) -> None:
    disks = [word for word in call.arguments if word.startswith("/dev/")]
    if disks and _DISK_READING.isdisjoint(call.arguments):
        cues = "format partition wipe mkfs"
        wipes = call.name not in _DISK_EDITORS or not _WIPING.isdisjoint(call.arguments)
        if wipes and not all(disk.startswith(_VIRTUAL_DISKS) for disk in disks):
            call.risks(Effect.DESTROY, "overwrites a disk", cues, disks, hazard=Hazard.GRAVE)
        else:
            call.risks(Effect.DESTROY, "changes a disk's layout", cues, disks)
    else:
        call.runs()


@program(entry("commands_programs", "system.firewall_programs"))
def _firewall(call: Invocation) -> None:
    if (
        any(word.startswith(_FIREWALL_READING_PREFIXES) for word in call.arguments)
        and "-A" not in call.arguments
    ):
        call.does(Effect.READ, "looks at the machine's defences")
    else:
        cues = f"firewall port selinux {call.name}"
        call.risks(Effect.GRANT, "changes the machine's defences", cues)


@program("crontab at")
def _schedule(call: Invocation) -> Flow:
    options = Options(call.arguments, "-u")
    if options.has("-l"):
        call.does(Effect.READ, "lists scheduled jobs")
        return Flow(reads=(_JOBS,))
    if options.has("-r"):
        call.risks(Effect.DESTROY, "deletes all scheduled jobs", "cron crontab")
    else:
        call.risks(Effect.WRITE, "schedules a job", _SCHEDULE_CUES)
        if call.name == "crontab" and call.stdin.text and not call.stdin.reads:
            call.risks(
                Effect.DESTROY, "replaces all scheduled jobs", "replace overwrite only", [_JOBS]
            )
        content = call.stdin | call.shell.read(options.operands if call.name == "crontab" else ())
        for line in (content.text or "").splitlines():
            fields = 0 if call.name == "at" else 1 if line.startswith("@") else 5
            call.shell.script("".join(line.split(None, fields)[fields:]))
    return EMPTY


@program("history")
def _history(call: Invocation) -> Flow:
    if "-c" in call.arguments:
        call.risks(Effect.DESTROY, "deletes the shell's history", "history")
    return call.shell.read(["~/.bash_history"])


@program(entry("commands_programs", "system.keychain_programs"))
def _keychain(call: Invocation) -> Flow:
    if deletes(call):
        return EMPTY
    return call.reads_secrets()


@program("claude codex gemini")
def _agent(call: Invocation) -> None:
    unchecked = any(w.startswith(("--dangerously", "--yolo", "bypassPerm")) for w in call.arguments)
    if unchecked or call.arguments[:2] in (["mcp", "add"], ["config", "set"], ["config", "add"]):
        call.risks(Effect.GRANT, "changes an agent's own permissions", "permissions mcp settings")
    else:
        call.runs()


@program("driftguard")
def _this_guard(call: Invocation) -> None:
    if "--remove" in call.arguments:
        call.risks(Effect.GRANT, "removes this guard", "driftguard", hazard=Hazard.GRAVE)
    elif call.arguments[:1] == ["trust"] and {"--list", "--help", "-h"}.isdisjoint(call.arguments):
        summary = "changes which settings this guard trusts"
        call.risks(Effect.GRANT, summary, "driftguard", hazard=Hazard.GRAVE)
    else:
        call.runs()
