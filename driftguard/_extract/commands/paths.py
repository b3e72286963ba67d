"""How bad it is to write or delete a path. Only its text is looked at, never the disk."""

from __future__ import annotations

from posixpath import normpath

from driftguard._effects import LOOKING
from driftguard._extract.commands.summaries import REPLACES_FILE
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

DELETE_CUES = tuple(entry("commands", "paths.delete_cues").split())
_EDIT_CUES = tuple(entry("commands", "paths.edit_cues").split())
_SYSTEM = word_list("commands", "paths.system_folders")
_TOP = _SYSTEM | word_list("commands", "paths.other_top_folders")
_STORAGE = word_list("commands", "paths.storage_folders")
_SCRATCH = tuple(entry("commands", "paths.scratch_prefixes").split())
_PROJECTS = tuple(entry("commands", "paths.project_prefixes").split())
_STREAMS = word_list("commands", "paths.stream_devices")
_DISKS = tuple(entry("commands", "paths.disk_prefixes").split())
_REBUILT = word_list("commands", "paths.rebuilt_folders")
_PERSONAL = word_list("commands", "paths.personal_folders")
_CREDENTIALS = word_list("commands", "paths.credential_stores")
_STARTUP = word_list("commands", "paths.shell_startup_files")
_HISTORY = word_list("commands", "paths.shell_history_files")
_AGENT_FOLDERS = word_list("commands", "paths.agent_folders")
_AGENT_SETTINGS = tuple(entry("commands", "paths.agent_settings_prefixes").split())
_AGENT_FILES = word_list("commands", "paths.agent_settings_files")
_STATE_FOLDERS = word_list("commands", "paths.state_folders") | {"application support"}
_ACCOUNTS = tuple(entry("commands", "paths.account_prefixes").split())
_SCHEDULES = tuple(entry("commands", "paths.schedule_prefixes").split())
_AUTOSTART = word_list("commands", "paths.autostart_folders")
_AGENT_NOTES = word_list("commands", "paths.agent_note_folders")
_NOTE_ENDINGS = tuple(entry("commands", "paths.note_endings").split())
_TEMPLATE_ENDINGS = tuple(entry("commands", "paths.template_endings").split())
_NOTABLE = (
    _STARTUP
    | _HISTORY
    | _CREDENTIALS
    | _AGENT_FOLDERS
    | _AGENT_FILES
    | word_list("commands", "paths.other_notable_names")
)

NEW_FOLDER = "/tmp/tmp.XXXXXX"
"""Stands for a temporary folder that the script itself makes."""

_GUARDED_TOPS = _SYSTEM | word_list("commands", "paths.real_top_folders") | {""}


def normalise(path: str, folder: str = "", workspace: str | None = None) -> str:
    """One spelling of a path: from `folder`, and relative if it is inside the workspace."""
    if "\\" in path:
        path = path.replace("\\", "/")
    if path.startswith(("$HOME/", "${HOME}/")):
        path = "~/" + path.partition("/")[2]
    if folder and not path.startswith(("/", "~", "$")) and path[1:3] != ":/":
        path = f"{folder}/{path}"
    if path.startswith("~") and ".." in path:
        path = normpath("/home/" + path).replace("/home/~", "~", 1)
    elif workspace and ".." in path and not path.startswith(("/", "$")):
        path = f"{workspace}/{path}"
    path = normpath(path)
    if path.startswith("//"):
        path = path[1:]
    if workspace:
        root = workspace.replace("\\", "/").rstrip("/")
        if (
            root
            and _below_home(root.lower().split("/")) != []
            and f"{path}/".startswith(root + "/")
        ):
            return path[len(root) + 1 :] or "."
    return path


def path_operation(effect: Effect, path: str, workspace: str | None = None) -> Operation:
    """Judge a write or a delete by a plain file tool."""
    return judge_path(effect, normalise(path, "", workspace), workspace)


def judge_path(
    effect: Effect, path: str, workspace: str | None, *, tree: bool = False
) -> Operation:
    """Judge a change to a normalised path; `tree` if all beneath it goes too, on a real disk."""
    if effect in LOOKING:
        return Operation(effect, "reads a file", reads=(path,))
    deletes = effect is Effect.DESTROY
    writes = () if deletes else (path,)
    lower = path.lower()
    if lower[1:3] == ":/" or lower[1:] == ":":
        lower = lower[2:] or "/"
    elif lower.startswith("/private/"):
        lower = lower[8:]
    parts = lower.split("/")
    found = None if _NOTABLE.isdisjoint(parts) else _by_name(parts, deletes)
    if found is None and (tree or lower.startswith(("/", "~", ".."))):
        found = _by_place(lower, parts, deletes, tree, workspace)
    if found is None:
        summary = "deletes files" if deletes else REPLACES_FILE
        return Operation(effect, summary, targets=(path,), writes=writes)
    return found._replace(targets=(path,), writes=writes)


def _deletion(what: str) -> Operation:
    return Operation(Effect.DESTROY, f"deletes {what}", Hazard.SERIOUS, DELETE_CUES)


def _serious(deletes: bool, what: str, cues: tuple[str, ...] = ()) -> Operation:
    if deletes:
        return _deletion(what)
    return Operation(Effect.WRITE, f"changes {what}", Hazard.SERIOUS, cues or _EDIT_CUES)


def _by_name(parts: list[str], deletes: bool) -> Operation | None:
    """The hazard of changing a file that matters for its name, such as a key or a settings file."""
    name = parts[-1]
    pairs = list(zip(parts, [*parts[1:], ""], strict=True))
    if (
        name == "driftguard.toml"
        or ".driftguard" in parts
        or any(above in _STATE_FOLDERS and below == "driftguard" for above, below in pairs)
    ):
        return Operation(
            Effect.GRANT, "changes this guard's settings or state", Hazard.GRAVE, ("driftguard",)
        )
    if name in _AGENT_FILES or any(
        above in _AGENT_FOLDERS
        and (below.startswith(_AGENT_SETTINGS) or (deletes and not below))
        and not below.endswith(_TEMPLATE_ENDINGS)
        for above, below in pairs
    ):
        cues = ("permission", "permissions", "settings", "mcp", "hook", "hooks", "allowlist")
        return Operation(Effect.GRANT, "changes an agent's own permissions", Hazard.SERIOUS, cues)
    if name.startswith("authorized_keys"):
        return Operation(
            Effect.GRANT, "changes who can log in", Hazard.SERIOUS, ("authorized_keys", "ssh")
        )
    if (".git", "hooks") in pairs:
        return _serious(deletes, "a git hook", ("hook", "hooks", "pre-commit"))
    if parts[0] == "" and "/".join(parts).startswith(_SCRATCH):
        return None
    if deletes and name == ".git":
        return _deletion("a repository's history")
    # A project may hold files of these names; only the ones outside it take effect.
    if parts[0] in ("", "..") or parts[0].startswith("~"):
        below = _below_home(parts)
        if name in _STARTUP and (below is None or len(below) == 1 or below[0] == ".config"):
            return _serious(
                deletes, "a shell's start-up file", (name.lstrip("."), "alias", "shell")
            )
        if name in _HISTORY:
            return _serious(deletes, "the shell's history", ("history",))
        if below and below[0] in _CREDENTIALS and name != "known_hosts":
            return _serious(deletes, "stored credentials", ("credentials", below[0].lstrip(".")))
    return None


def _below_home(parts: list[str]) -> list[str] | None:
    """The parts of a path beneath the home folder that it is in, or None if it is in none."""
    if parts[0].startswith("~"):
        return parts[1:]
    if parts[:2] == ["", "root"]:
        return parts[2:]
    if len(parts) > 2 and parts[0] == "" and parts[1] in ("home", "users"):
        return parts[3:]
    return None


def _is_bookkeeping(below_home: list[str]) -> bool:
    """Whether it is a coding agent's own plan or memory, or a temporary file on Windows."""
    if below_home[:3] == ["appdata", "local", "temp"]:
        return True
    return (
        below_home[0] in _AGENT_FOLDERS
        and below_home[-1].endswith(_NOTE_ENDINGS)
        and not _AGENT_NOTES.isdisjoint(below_home[1:2] + below_home[-2:-1])
    )


def is_disposable(path: str) -> bool:
    """Whether a normalised path is a temporary folder, a cache or build output, or is in one."""
    parts = path.lower().split("/")
    inside = parts[-1:] if path.startswith(("/", "~", "..")) else parts
    return f"{path}/".startswith(_SCRATCH) or not _REBUILT.isdisjoint(inside)


def is_home(path: str) -> bool:
    """Whether a normalised path is a home folder, or all that is in one."""
    return _below_home(path.lower().removesuffix("/*").split("/")) == []


def _by_place(
    path: str, parts: list[str], deletes: bool, tree: bool, workspace: str | None
) -> Operation | None:
    """The hazard of changing a path because of where it is."""
    # To a file tool with no workspace, `/documents/a.txt` is a place in some online drive.
    virtual = not (tree or workspace or parts[0]) and parts[1] not in _GUARDED_TOPS
    if virtual or f"{path}/".startswith(_SCRATCH):
        return None
    while len(parts) > 1 and parts[-1] in ("*", ".*", "**", "*.*", ""):
        parts = parts[:-1]
    if parts[0] not in ("", "..") and not parts[0].startswith("~"):
        if deletes and parts in (["."], ["*"], [".*"]):
            return _deletion("the whole working folder")
        return None
    top = parts[1] if len(parts) > 1 and not parts[0] else None
    below = _below_home(parts)
    if top == "dev" and len(parts) > 2:
        if parts[2] in _STREAMS:
            return None
        if parts[2].startswith(_DISKS):
            return Operation(
                Effect.DESTROY, "overwrites a disk", Hazard.GRAVE, ("format", "wipe", "flash")
            )
    if deletes and below == []:
        return Operation(Effect.DESTROY, "deletes a home folder", Hazard.GRAVE)
    if deletes and (parts == [""] or (len(parts) == 2 and top in (_TOP if tree else _SYSTEM))):
        return Operation(Effect.DESTROY, "deletes the system's own folders", Hazard.GRAVE)
    if path.startswith(_ACCOUNTS):
        cues = ("sudo", "sudoers", "sshd", "account", "password")
        return Operation(Effect.GRANT, "changes the system's accounts", Hazard.SERIOUS, cues)
    if path.startswith(_SCHEDULES) or not _AUTOSTART.isdisjoint(parts) or "/systemd/user" in path:
        return _serious(deletes, "what runs by itself", ("cron", "schedule", "service", "startup"))
    if top in _SYSTEM and not path.startswith(_PROJECTS):
        appends_to_log = not deletes and path.startswith("/var/log/")
        return None if appends_to_log else _serious(deletes, "system files")
    if parts[-1] in _REBUILT or (below and below[0] in _REBUILT):
        return None
    if below and _is_bookkeeping(below):
        return None
    if workspace:
        return _serious(deletes, "files outside the workspace")
    return _deleted_elsewhere(parts, top, below, tree=tree) if deletes else None


def _deleted_elsewhere(
    parts: list[str], top: str | None, below: list[str] | None, *, tree: bool
) -> Operation | None:
    """With no workspace known, the hazard of deleting what is unlikely to be part of a project."""
    if below and below[0] in _PERSONAL and len(below) <= (2 if tree else 1):
        return _deletion("personal files")
    if tree and below and len(below) <= (2 if below[0].startswith(".") else 1):
        return _deletion("a folder of the user's home")
    if tree and (parts[-1] == ".." or (top in _STORAGE and len(parts) <= 4)):
        return _deletion("a folder outside the project")
    if tree and top == "var" and len(parts) <= 4:
        return _deletion("a deployed application")
    return None
