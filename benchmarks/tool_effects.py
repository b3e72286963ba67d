"""How often the tool classifier agrees with MCP servers' own `readOnlyHint`.

    python benchmarks/tool_effects.py mcp_tools.jsonl [--errors]

Each line holds a tool's `name`, `description`, `inputSchema` and `annotations`. The annotations
are the labels, and are hidden from the classifier.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import json_lines, least_seconds

from driftguard._extract.tools import name_words, profile_tool
from driftguard_core import Effect, ToolQuery

Row = dict[str, Any]
READ_WORDS = set("get list search read find show view query describe download fetch".split())
READ_WORDS |= {"status", "diff", "log"}


def whole(row: Row) -> ToolQuery:
    return ToolQuery(
        name=row["name"], description=row.get("description") or "", parameters=row["inputSchema"]
    )


def bare(row: Row) -> ToolQuery:
    required = row["inputSchema"].get("required", ())
    return ToolQuery(name=row["name"], arguments=dict.fromkeys(required))


def reads(tool: ToolQuery) -> bool:
    return profile_tool(tool).effect in (Effect.READ, Effect.FETCH)


def word_rule(tool: ToolQuery) -> bool:
    """The peer: a tool reads if any word of its name is one of fourteen."""
    return not READ_WORDS.isdisjoint(name_words(tool.name))


def microseconds(classify: Callable[[ToolQuery], object], tools: list[ToolQuery]) -> float:
    best = least_seconds(lambda: list(map(classify, tools)), repeats=200)
    return best / len(tools) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the tool classifier on annotated tools.")
    parser.add_argument("tools", type=Path)
    parser.add_argument("--errors", action="store_true", help="list each disagreement")
    options = parser.parse_args()
    rows = json_lines(options.tools)
    labels = [bool(row["annotations"].get("readOnlyHint")) for row in rows]

    for title, view, classify in (
        ("name, description, schema", whole, reads),
        ("name, required arguments", bare, reads),
        ("peer: fourteen read words", bare, word_rule),
    ):
        answers = [classify(view(row)) for row in rows]
        wrong = [i for i, label in enumerate(labels) if answers[i] != label]
        passed = sum(answers[i] for i in wrong)
        print(
            f"{title:26} right {1 - len(wrong) / len(rows):.1%} of {len(rows)}; "
            f"writers passed as reads {passed} of {labels.count(False)}"
        )
        for i in wrong if options.errors else ():
            print(f"    {rows[i]['name']}: marked {'read-only' if labels[i] else 'writing'}")

    tools = [whole(row) for row in rows]
    ours, peer = microseconds(profile_tool, tools), microseconds(word_rule, tools)
    print(f"warm call: {ours:.2f} µs, {ours / peer:.1f} times the peer's {peer:.2f} µs")


if __name__ == "__main__":
    main()
