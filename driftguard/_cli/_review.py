"""The reviewer in a replay, which is asked only on request since each question may cost money."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from driftguard._cli._terminal import complain, counted
from driftguard._review.recorded import CHARACTERS_A_TOKEN, PromptCollector
from driftguard._review.reviewers import configured
from driftguard._traces.replay import Replayer
from driftguard._traces.run import Run
from driftguard_core import PolicyConfig

Review = Annotated[
    bool, typer.Option("--review", help="Ask the settings' reviewer, after saying how often.")
]


def reviewing(
    config: PolicyConfig, runs: Iterable[Run], review: bool
) -> tuple[Callable[[str], object] | None, Iterable[Run]]:
    """The reviewer to replay with, and the runs, which may have been read to count its requests."""
    if not review:
        return None, runs
    if not (reviewer := config.reviewer and configured(config.reviewer)):
        raise ValueError(
            "--review needs a [reviewer] with a model or a command, in settings that you name "
            "with --config or have trusted"
        )
    runs = list(runs)
    asked = collect_prompts(config, runs)
    tokens = round(asked.characters / CHARACTERS_A_TOKEN, -2)
    complain(
        f"Reviewing takes up to {counted(asked.requests, 'request')}, about {tokens:,.0f} tokens."
    )
    return reviewer, runs


def collect_prompts(config: PolicyConfig, runs: Iterable[Run]) -> PromptCollector:
    collector = PromptCollector()
    replayer = Replayer(config, reviewer=collector)
    for run in runs:
        deque(replayer.verdicts(run), maxlen=0)
    return collector
