"""Names under which things that are no files are followed as if they were."""


class StandIn(str):
    """Such a name. Only its type tells it from a path, since a file can have any name."""

    __slots__ = ()


INDEX = StandIn(".git/index")
"""All that is staged or committed."""


def remote_name(remote: str) -> str:
    """A git remote. Pushing to it "runs" the send to its address."""
    return StandIn(f"remote {remote}")


def task_name(runner: str, folder: str, task: str) -> str:
    """A task of the file in a folder. As with files, only the folder's last part counts."""
    place = folder.rpartition("/")[2].strip(".")
    return StandIn(f"{runner} task {place} {task}".replace("/", " "))


def inside(folder: str) -> str:
    """Whatever was written beneath a folder."""
    return f"{folder.rstrip('/')} and beneath"


def edits_of(path: str) -> str:
    """The agent's own work on a file, a branch or the stash."""
    return f"{path} as edited"
