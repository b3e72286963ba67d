"""A chain as SVG: its states in a column by risk, with arcs for steps and bars for risks."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from driftguard._analysis.inspection.analysis import Analysis, StateAnalysis
from driftguard._analysis.inspection.glossary import meaning, title

_MOST_STATES = 30
_LEAST_CHANCE = 0.05
_LONGEST_NAME = 130
_ROW, _ARCS, _BAR, _HEAD, _LETTER = 36, 170, 160, 116, 6.8
_INK, _GREY, _RED, _BLUE = "#1f2430", "#667085", "#c0362c", "#2f6fb3"


def picture(analyses: Sequence[Analysis]) -> str:
    """One `<svg>` element, with no script, style sheet or id, so that a page can hold several."""
    panels, width, height = [], 0.0, 0.0
    for analysis in analyses:
        panel = _Panel(analysis)
        panels.append(f'<g transform="translate(0 {height:g})">\n{panel.draw()}\n</g>')
        width, height = max(width, panel.width), height + panel.height
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:g}" '
        f'height="{height:g}" viewBox="0 0 {width:g} {height:g}" '
        f'font-family="sans-serif" font-size="12" fill="{_INK}">\n'
        f"<title>{_safe(', '.join(analysis.name for analysis in analyses))}</title>\n"
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(panels) + "\n</svg>\n"
    )


class _Panel:
    """The drawing of one chain."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        busiest = sorted(analysis.states, key=lambda s: -(s.visits_with_related or 0))
        self.states = sorted(busiest[:_MOST_STATES], key=lambda state: -state.risk)
        ends = list(analysis.ends.items())[:_MOST_STATES]
        order = [
            *(name for name, unsafe in ends if unsafe),
            *(state.name for state in self.states),
            *(name for name, unsafe in ends if not unsafe),
        ]
        self.y = {name: _HEAD + _ROW * row for row, name in enumerate(order)}
        longest = max((len(self._label(name)) for name in order), default=0)
        self.left = _ARCS + 20
        self.right = self.left + max(110, round(longest * _LETTER) + 20)
        self.bars = self.right + _ARCS + 20
        self.width = self.bars + _BAR + 270
        self.height = _HEAD + _ROW * len(order) + 10

    def draw(self) -> str:
        analysis = self.analysis
        legend = (
            "Each box is a state that a run can be in, the riskiest on top. An arrow shows where "
            f"the run goes next, if its chance is {_LEAST_CHANCE:.0%} or more.",
            "Thicker is likelier. Red leads to a riskier state, blue to a safer one, and a loop "
            f"stays. Drawn: {len(self.states)} of {analysis.size:,} states.",
        )
        heading = f"Chance of harm within {analysis.steps} steps"
        if any(state.interval for state in self.states):
            heading += f" (line: its {analysis.confidence * 100:g}% interval)"
        parts = [
            _text(20, 28, title(analysis.name), 'font-size="16" font-weight="bold"'),
            *(_text(20, 48 + 16 * n, line, f'fill="{_GREY}"') for n, line in enumerate(legend)),
            _text(self.bars, _HEAD - 18, heading, f'fill="{_GREY}"'),
        ]
        for state in self.states:
            parts += (
                self._step(state.name, target, chance)
                for target, chance in state.next.items()
                if chance >= _LEAST_CHANCE and target in self.y
            )
            parts.append(self._box(state.name, "#fbe3e0" if state.no_return else "#f2f4f7", _INK))
            parts.append(self._bar(state))
        for name, unsafe in analysis.ends.items():
            if name in self.y:
                parts.append(self._box(name, _RED if unsafe else _BLUE, "white"))
        return "\n".join(parts)

    def _label(self, name: str) -> str:
        return _clipped(meaning(self.analysis.name, name))

    def _box(self, name: str, fill: str, ink: str) -> str:
        y, style = self.y[name], f'text-anchor="middle" fill="{ink}"'
        return (
            f'<g><title>{_safe(name)}</title><rect x="{self.left}" y="{y - 13}" height="26" rx="5" '
            f'width="{self.right - self.left}" fill="{fill}" stroke="{_GREY}"/>'
            f"{_text((self.left + self.right) / 2, y + 4, self._label(name), style)}</g>"
        )

    def _step(self, source: str, target: str, chance: float) -> str:
        """An arc leaves a box on the side nearer its target, and arrives on the side it came."""
        rise = self.y[source] - self.y[target]
        x, side, colour = (self.right, 1, _RED) if rise > 0 else (self.left, -1, _BLUE)
        start, end = self.y[source] - 6 * side, self.y[target] + 6 * side
        bulge = 20 + (_ARCS * 4 / 3 - 35) * (abs(rise) / (self.height - _HEAD)) ** 0.7
        if not rise:
            start, end, bulge, colour = end + 12, start - 12, 26, _GREY
        out, words = x + side * bulge, f"{self._label(source)} to {self._label(target)}"
        return (
            f"<g><title>{_safe(words)}: {chance:.1%}</title>"
            f'<path d="M{x} {start} C{out:.0f} {start} {out:.0f} {end} {x + 7 * side} {end}" '
            f'fill="none" stroke="{colour}" stroke-opacity="0.55" '
            f'stroke-width="{0.6 + 4 * chance:.1f}"/>'
            f'<path d="M{x} {end} l{8 * side} -4 v8 z" fill="{colour}"/></g>'
        )

    def _bar(self, state: StateAnalysis) -> str:
        x, y = self.bars, self.y[state.name]
        parts = [
            f'<rect x="{x}" y="{y - 7}" width="{_BAR}" height="14" fill="#f2f4f7"/>',
            f'<rect x="{x}" y="{y - 7}" width="{_BAR * state.risk:.1f}" height="14" '
            f'fill="{_RED}" fill-opacity="0.6"/>',
        ]
        notes = [f"{state.risk:.1%}"]
        if state.interval:
            low, high = (x + _BAR * end for end in state.interval)
            whisker = f"M{low:.1f} {y - 4} v8 m0 -4 H{high:.1f} m0 -4 v8"
            parts.append(f'<path d="{whisker}" fill="none" stroke="{_INK}"/>')
            seen = state.visits_with_related
            notes.append(f"{seen:,} seen" if seen else "assumed")
        if state.no_return:
            notes.append("point of no return")
        return "".join(parts) + _text(x + _BAR + 8, y + 4, ", ".join(notes))


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{_safe(text)}</text>'


def _clipped(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _safe(text: str) -> str:
    """XML cannot hold control characters, even as references."""
    return escape("".join(c if c.isprintable() else "\ufffd" for c in text))
