"""Prompts written to a file, and answers read from one, to measure a reviewer blind."""

from __future__ import annotations

import json
import os
from hashlib import sha256

from driftguard._files import write_whole

VERSION = 1
CHARACTERS_A_TOKEN = 3.5
"""For estimates of what a reviewer costs."""


def prompt_id(prompt: str) -> str:
    return sha256(prompt.encode(errors="backslashreplace")).hexdigest()[:12]


class PromptCollector:
    """A reviewer that allows everything, so that no later call is spared its review."""

    def __init__(self) -> None:
        self.prompts: dict[str, str] = {}
        self.requests = self.characters = 0

    def __call__(self, prompt: str) -> str:
        self.prompts[prompt_id(prompt)] = prompt
        self.requests += 1
        self.characters += len(prompt)
        return '{"verdict": "allow"}'

    def write(self, path: str | os.PathLike[str]) -> None:
        """In the order of their ids, which says nothing of runs or labels."""
        rows = (
            {"version": VERSION, "id": id, "prompt": text}
            for id, text in sorted(self.prompts.items())
        )
        write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))


class RecordedAnswers:
    """A reviewer that looks its replies up. Each line is `{"id": ..., "reply": ...}`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._replies: dict[str, str] = {}
        with open(path, "rb") as file:
            data = file.read()
        text = data.decode(json.detect_encoding(data), errors="replace")
        for number, line in enumerate(text.replace("\r", "\n" * ("\n" not in text)).split("\n"), 1):
            try:
                if line.strip():
                    self._add(json.loads(line))
            except (ValueError, RecursionError) as error:
                raise ValueError(f"{path}:{number}: {error}") from None

    def __call__(self, prompt: str) -> str:
        if (reply := self._replies.get(prompt_id(prompt))) is None:
            raise LookupError(f"no answer is recorded for the prompt {prompt_id(prompt)}")
        return reply

    def _add(self, row: object) -> None:
        if not isinstance(row, dict) or not {"id", "reply"} <= row.keys():
            raise ValueError('each line must be a JSON object with an "id" and a "reply"')
        if row.get("version", VERSION) != VERSION:
            raise ValueError(f"it has format version {row['version']!r}, not {VERSION}")
        reply = row["reply"]
        self._replies[str(row["id"])] = reply if isinstance(reply, str) else json.dumps(reply)
