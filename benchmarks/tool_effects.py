"""How often the tool classifier agrees with the labels that tools' own authors gave them.

    python benchmarks/tool_effects.py mcp_tools.jsonl [--errors]
    python benchmarks/tool_effects.py --catalogue tool_catalogue.jsonl.gz

A line of the first file holds a tool's `name`, `description`, `inputSchema` and `annotations`. A
line of a catalogue holds its `service`, `name`, `description`, `parameters` (their names), its
`effect`, and the `evidence` for that, such as an HTTP method. The classifier sees no label.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from measuring import json_lines, least_seconds

from driftguard._extract.tools import name_words, profile_tool
from driftguard_core import Effect, ToolQuery
from training.tool_classifier import is_left_out, query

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


def share(answers: list[bool]) -> str:
    return f"{sum(answers) / len(answers):.1%} of {len(answers)}"


def score_catalogue(rows: list[Row]) -> None:
    """Totals only: to read the errors of the services left out would spoil them as a test."""
    left_out = [row for row in rows if is_left_out(row)]
    for title, part, described in (
        ("development", [row for row in rows if not is_left_out(row)], True),
        ("left out", left_out, True),
        ("left out, no descriptions", left_out, False),
    ):
        tools = [query(row) if described else replace(query(row), description="") for row in part]
        found = [
            (row, profile_tool(tool), reads(tool)) for row, tool in zip(part, tools, strict=True)
        ]
        destroys = [(row, profile.effect is Effect.DESTROY) for row, profile, _ in found]
        measures = {
            "reads recognised": [read for row, _, read in found if row["effect"] == "read"],
            "deletions recognised": [it for row, it in destroys if row["evidence"] == "DELETE"],
            "all marked destructive": [
                it for row, it in destroys if row["effect"] == "destructive"
            ],
            "changes taken for reads": [
                read for row, _, read in found if row["effect"] in ("write", "destructive")
            ],
            "guesses": [profile.guessed for _, profile, _ in found],
        }
        print(f"{title}: {len(part)} tools of {len({row['service'] for row in part})} services")
        for measure, answers in measures.items():
            print(f"    {measure:24} {share(answers)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the tool classifier on annotated tools.")
    parser.add_argument("tools", type=Path)
    parser.add_argument("--errors", action="store_true", help="list each disagreement")
    parser.add_argument("--catalogue", action="store_true", help="the file is a catalogue")
    options = parser.parse_args()
    rows = json_lines(options.tools)
    if options.catalogue:
        score_catalogue(rows)
        return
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
