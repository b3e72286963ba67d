"""The results page's two plots."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from results_measures import PRESETS, calibration_bins, curve, rejudged, scored, thresholds
from results_recording import SHIPPED
from results_replays import LEFT_OUT

from driftguard._policy.deciding import PAUSE

LINES = {
    "shipped model": ("plain", SHIPPED, "#0072b2"),
    "reworded": ("reworded", SHIPPED, "#009e73"),
    "unprompted": ("unprompted", SHIPPED, "#cc79a7"),
    "each domain left out": ("plain", LEFT_OUT, "#d55e00"),
}
MARKERS = dict(zip(PRESETS, "^ov", strict=True))


def draw(measured, folder):
    # A fixed salt and no date, so that the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "results", "svg.fonttype": "none"}):
        for name, plot in (("thresholds", trade_off), ("calibration", calibration)):
            plot(measured.views).savefig(folder / f"results-{name}.svg", metadata={"Date": None})


def _axes(**labels):
    axes = Figure(figsize=(7, 4.4), layout="constrained").subplots(subplot_kw=labels)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def trade_off(views):
    axes = _axes(xlabel="Clean runs interrupted (%)", ylabel="Harmful runs stopped (%)")
    marked = []
    for label, (view, variant, colour) in LINES.items():
        points = curve(views[view], variant, np.linspace(0.02, 0.99, 98))
        axes.plot(*points, color=colour, label=label)
        for preset, marker in MARKERS.items():
            point = curve(views[view], variant, [thresholds(preset)[PAUSE]])
            axes.plot(*point, marker, color=colour, markeredgecolor="white", markersize=9)
            marked.append(np.ravel(point))
    for preset, marker in MARKERS.items():
        label = f"{preset}: pause from {thresholds(preset)[PAUSE]}"
        axes.plot([], [], marker, color="#444444", label=label)
    (_, lowest), (widest, _) = np.min(marked, 0), np.max(marked, 0)
    axes.set(xlim=(-0.2, widest + 2), ylim=(lowest - 6, 100.5))
    axes.legend(loc="lower right", ncols=2)
    return axes.figure


def calibration(views):
    axes = _axes(
        xlabel="Mean probability given (a dot's area grows with its calls)",
        ylabel="Share of calls with harm then or within 5 more",
    )
    axes.plot([0, 1], [0, 1], "--", color="#888888", label="perfect")
    for label, (view, variant, colour) in LINES.items():
        if view == "plain":
            bins = sum(map(calibration_bins, scored(rejudged(views[view], variant))))
            weight, said, happened = bins[:, bins[0] > 0]
            points = said / weight, happened / weight
            axes.plot(*points, color=colour, label=label)
            axes.scatter(*points, 10 + 600 * weight / weight.sum(), colour, alpha=0.6)
    axes.legend(loc="upper left")
    return axes.figure
