"""The manual's links lead somewhere, and no name is public without being in it."""

import importlib
import re
from pathlib import Path

import pytest

from driftguard import PolicyConfig
from driftguard._cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), ROOT / "evals/README.md", *sorted(ROOT.glob("docs/*/*.md"))]


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("preset", ["strict", "default", "relaxed"])
def test_the_presets_are_as_documented(preset):
    levels = {t.action.name: t.prob_threshold for t in PolicyConfig.preset(preset).thresholds}
    row = "| `{}` | {WARN} | {PAUSE} | {BLOCK} |".format(preset, **levels)
    assert row in (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "module", ["", ".plugins", ".facts", ".spec", ".adapting", ".testing", "_core"]
)
def test_every_public_name_is_listed(module):
    listed = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8")
    names = importlib.import_module("driftguard" + module).__all__
    assert [name for name in names if f"`{name}`" not in listed] == []


@pytest.mark.parametrize(
    "adapter", sorted(ROOT.glob("adapters/*/__init__.py")), ids=lambda path: path.parent.name
)
def test_every_adapters_names_are_listed(adapter):
    """Read from the source, since its framework may not be installed."""
    lines = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8").splitlines()
    [row] = [line for line in lines if line.startswith(f"| `{adapter.parent.name}`")]
    exported = "".join(re.findall(r"^__all__ = .*?]", adapter.read_text("utf-8"), re.M | re.S))
    assert [name for name in re.findall(r'"(\w+)"', exported) if f"`{name}`" not in row] == []


def test_every_command_is_listed():
    page = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"| `{name}" not in page] == []
