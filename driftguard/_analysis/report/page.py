"""Puts the data, the style and the script into one page."""

from __future__ import annotations

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from html import escape
from string import Template

import driftguard
from driftguard._analysis.inspection.analysis import analyse
from driftguard._analysis.inspection.glossary import meaning, title
from driftguard._analysis.inspection.loading import built_in_chain
from driftguard._analysis.inspection.picture import picture
from driftguard._analysis.report.timeline import SHORT, WHOLE, timeline
from driftguard._analysis.report.view import VIEW_SCRIPTS, VIEW_STYLE, asset
from driftguard._analysis.rules import Firings
from driftguard._analysis.tuning.margins import MarginReplayer, thresholds_of
from driftguard._model.file import load_model
from driftguard._policy.deciding import PAUSE
from driftguard._traces.run import Run
from driftguard_core import DriftAssessment, PolicyConfig

_SCRIPTS = (*VIEW_SCRIPTS, "policy.js", "address.js", "marks.js", "overview.js")
_ROOM = 30_000_000
"""Once the page has this many characters, the runs that follow keep only excerpts."""


class Report:
    """Replays runs, and keeps what the page shows of them."""

    def __init__(
        self, config: PolicyConfig, reviewer: object = None, *, short: bool = False
    ) -> None:
        self._config, self._replayer = config, MarginReplayer(config, reviewer)
        self._runs: list[str] = []
        self._room = 0 if short else _ROOM
        self._task_types: Counter[str] = Counter()
        self._firings = Firings(config)
        self.interrupted = 0

    def add(self, run: Run) -> list[DriftAssessment]:
        margins, task_type = self._replayer.margins(run)
        if_paused = self._replayer.if_paused(run, margins)
        data = _as_json(timeline(run, margins, if_paused, WHOLE if self._room > 0 else SHORT))
        self._runs.append(data)
        self._room -= len(data)
        self._task_types[task_type] += 1
        self.interrupted += any(margin.verdict.action >= PAUSE for margin in margins)
        self._firings.add(margin.verdict for margin in margins)
        return [margin.verdict for margin in margins]

    def html(self, *, problems: int) -> str:
        """The page. `problems` counts what could not be read, which the page must say."""
        style = asset(VIEW_STYLE) + asset("report.css")
        script = '"use strict";\n' + "\n".join(map(asset, _SCRIPTS))
        settings = {"thresholds": thresholds_of(self._config)._asdict(), "problems": problems}
        model = load_model(self._config.model).version
        return Template(asset("report.html")).substitute(
            style=style,
            script=script,
            style_hash=_hash(style),
            script_hash=_hash(script),
            settings=_as_json(settings),
            runs=f"[{','.join(self._runs)}]",
            rules=_rules(self._firings),
            chains="\n".join(_chains(self._config, self._task_types.most_common(1)[0][0])),
            made_by=escape(f"DriftGuard {driftguard.__version__}, model {model}"),
        )


def _rules(firings: Firings) -> str:
    rows = "".join(
        f'<tr><th scope="row">{escape(name)}</th><td>{action}</td>'
        + (
            f"<td>{calls:,}</td><td>{runs:,}</td><td>{faults:,}</td></tr>"
            if calls
            else '<td colspan="3" class="muted">never fired</td></tr>'
        )
        for name, action, calls, runs, faults, _ in firings
    )
    titles = ("Rule", "Action", "Calls", "Runs", "Could not be evaluated")
    head = "".join(f'<th scope="col">{title}</th>' for title in titles)
    return rows and (
        '<section id="rules" class="card"><h2>Your rules</h2>'
        f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></section>"
    )


def _chains(config: PolicyConfig, task_type: str) -> Iterator[str]:
    """Draw the hijack chain and one drift chain. Each takes about a second to analyse."""
    model = load_model(config.model)
    for name in ("hijack", f"drift/{task_type}"):
        analysis = analyse(built_in_chain(model, name), config.horizon + 1)
        points = [f"a call that {meaning(name, s.name)}" for s in analysis.states if s.no_return]
        yield (
            f'<div class="chain" tabindex="0" role="group" aria-label="{escape(title(name))}">'
            f"{picture([analysis])}</div>"
            f"<p>Points of no return, from which harm has a chance of "
            f"{analysis.no_return_from:.0%} or more: {escape('; '.join(points) or 'none')}.</p>"
        )


def _as_json(data: object) -> str:
    """JSON with no `<` in it, so that nothing can end the element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
