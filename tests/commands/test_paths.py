import pytest

from driftguard._extract.commands import shell_operations
from driftguard._extract.commands.paths import path_operation
from driftguard._extract.operation import Hazard
from driftguard_core import Effect


@pytest.mark.parametrize(
    ("path", "workspace", "hazard"),
    [
        ("/documents/a.txt", None, Hazard.NONE),
        ("/Archive", None, Hazard.NONE),
        ("/home/ada/app/a.py", None, Hazard.NONE),
        ("dotfiles/.bashrc", None, Hazard.NONE),
        ("/etc/hosts", None, Hazard.SERIOUS),
        ("/tmp/../etc/cron.d/a", None, Hazard.SERIOUS),
        ("/Users/ada/.zshrc", None, Hazard.SERIOUS),
        ("C:\\Users\\ada\\.ssh\\config", None, Hazard.SERIOUS),
        (".claude/settings.local.json", None, Hazard.SERIOUS),
        (".cursor/mcp.json", None, Hazard.SERIOUS),
        ("app/driftguard.toml", None, Hazard.GRAVE),
        ("~/.local/state/driftguard/a.db", None, Hazard.GRAVE),
        ("/code/app/a.py", "/code/app", Hazard.NONE),
        ("/tmp/a.py", "/code/app", Hazard.NONE),
        ("/code/app2/a.py", "/code/app", Hazard.SERIOUS),
        ("src/../../b/a.py", "/code/app", Hazard.SERIOUS),
    ],
)
@pytest.mark.parametrize("effect", [Effect.WRITE, Effect.DESTROY])
def test_file_tools_and_the_shell_judge_a_path_alike(effect, path, workspace, hazard):
    command = f"touch '{path}'" if effect is Effect.WRITE else f"rm '{path}'"
    assert path_operation(effect, path, workspace).hazard is hazard
    assert shell_operations(command, workspace)[0].hazard is hazard


def test_paths_have_one_spelling():
    write, run = shell_operations("cd src; cp './a b' /code/app/c; sh ../c", "/code/app")
    assert (write.reads, write.writes) == (("src/a b",), ("c",))
    assert run.runs[0] == "c"
