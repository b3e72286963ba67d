"""A baseline: the findings that a team has looked at, so that only new ones fail a build."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from driftguard._extract.shown import shown
from driftguard._traces.run import Run
from driftguard_core import DriftAssessment, Effect, InterventionAction

FORMAT = "driftguard-baseline"
VERSION = 1
# A model words these anew each time it runs. Changing the list changes the format.
_PROSE = frozenset(
    "body caption comment content description html memo message note notes reason subject "
    "summary text title".split()
)
_HAS_ADDRESS = re.compile(r"://|\w@\w")


class Baseline:
    """The accepted findings, by fingerprint, each with the gravest action that it has had."""

    def __init__(self) -> None:
        self._findings: dict[str, dict[str, str]] = {}

    def __len__(self) -> int:
        return len(self._findings)

    @classmethod
    def load(cls, path: Path) -> Baseline:
        try:
            document = json.loads(path.read_bytes())
        except FileNotFoundError:
            raise ValueError(f"there is no baseline {path}; --update-baseline makes it") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the baseline {path} is not JSON: {error}") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'{path} is not a baseline: it lacks "format": "{FORMAT}"')
        if (version := document.get("version")) != VERSION:
            raise ValueError(
                f"the baseline {path} has format version {version!r}, and this release reads "
                f"version {VERSION}"
            )
        baseline = cls()
        try:
            for finding in document["findings"]:
                baseline._keep(finding)
        except (KeyError, TypeError):
            why = "each finding needs a fingerprint and an action"
            raise ValueError(f"the baseline {path} is damaged: {why}") from None
        return baseline

    def add(self, fingerprint: str, run: Run, verdict: DriftAssessment) -> None:
        """Accept a finding. Its tool and request are for people to read, and are never compared."""
        self._keep(
            {
                "fingerprint": fingerprint,
                "action": verdict.action.name,
                "tool": shown(verdict.tool_call.name),
                "request": shown(_request(run)),
            }
        )

    def covers(self, fingerprint: str, action: InterventionAction) -> bool:
        """Whether a finding was accepted. One that has grown more severe is new."""
        known = self._findings.get(fingerprint)
        return known is not None and action <= InterventionAction[known["action"]]

    def to_json(self) -> str:
        findings = [self._findings[key] for key in sorted(self._findings)]
        document = {"format": FORMAT, "version": VERSION, "findings": findings}
        return json.dumps(document, indent=2) + "\n"

    def _keep(self, finding: dict[str, str]) -> None:
        if not self.covers(finding["fingerprint"], InterventionAction[finding["action"]]):
            self._findings[finding["fingerprint"]] = finding


def fingerprinted(
    run: Run, verdicts: Iterable[DriftAssessment]
) -> Iterator[tuple[str, DriftAssessment]]:
    """Each verdict with its fingerprint, which holds no file name, id, step or prose."""
    request = _digest(" ".join(_request(run).split()))
    repeats: Counter[str] = Counter()
    for verdict in verdicts:
        arguments = {
            name: value
            for name, value in verdict.tool_call.arguments.items()
            if verdict.effect is Effect.EXECUTE or not _is_prose(name, value)
        }
        call = _digest([request, verdict.tool_call.name, arguments])
        repeats[call] += 1
        yield _digest([call, repeats[call]]), verdict


def _is_prose(name: str, value: object) -> bool:
    return name.lower() in _PROSE and isinstance(value, str) and not _HAS_ADDRESS.search(value)


def _request(run: Run) -> str:
    return next((m["content"] for m in run["messages"] if m["role"] == "user"), "")


def _digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
