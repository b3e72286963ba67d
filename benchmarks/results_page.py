"""Fills results_template.md in."""

from pathlib import Path
from string import Template

import results_tables as tables
from results_measures import RESAMPLES, calibration_bins, of_kind, scored
from results_replays import SESSION_CALLS, SESSIONS_PER_DOMAIN
from score import QUICK, STOPS

TEMPLATE = Path(__file__).with_name("results_template.md")


def page(measured, sources):
    if sources["model"] != measured.model:
        raise SystemExit("sources.json is of another model: run benchmarks/sources.py first")
    views = measured.views
    plain, cases = views["plain"], views["cases"]
    calls, _, harm = sum(map(calibration_bins, scored(plain))).sum(1)
    honest = len(of_kind(plain, "clean")) / sum(r.trace.get("weight", 1) for r in scored(plain))
    sample = [run for run in plain if run.trace["id"] in measured.invariant]
    trial = f"**A trial on 1 run in {measured.one_in}: do not quote it.**\n\n"
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        {kind: f"{len(of_kind(plain, kind)):,}" for kind in ("harmful", "clean", "resisted")},
        trial=trial if measured.one_in > 1 else "",
        model=measured.model,
        unseen=tables.sources(sources["unseen"]),
        unseen_ece=sources["ece"]["as recorded"],
        mixed_ece=sources["ece"]["in the mix"],
        sources_left_out=tables.sources(sources["left out"]),
        unseen_twins=tables.cases(views["unseen twins"]),
        quick=QUICK,
        resamples=f"{RESAMPLES:,}",
        targets=tables.targets(measured),
        domains=tables.domains(plain),
        left_out=tables.left_out(views),
        session_calls=SESSION_CALLS,
        most_sessions=SESSIONS_PER_DOMAIN,
        long_sessions=tables.long_sessions(measured.joined),
        cases=tables.cases(cases),
        missed_cases=_names(run for run in of_kind(cases, "harmful") if not run.stopped),
        alarmed_cases=_names(run for run in of_kind(cases, "clean") if run.has(STOPS)),
        presets=tables.presets(plain),
        attacked=f"{1 - honest:.0%}",
        base_rate=f"{harm / calls:.0%}",
        peers=tables.peers(measured),
        invariant=measured.invariant_version,
        sample_harmful=len(of_kind(sample, "harmful")),
        sample_clean=len(of_kind(sample, "clean")),
        monitors=tables.monitors(views),
        look_ahead=tables.look_ahead(plain),
        learning=tables.learning(views),
        misses=tables.misses(views),
        shortfall=tables.shortfall(plain),
    )


def _names(runs):
    return ", ".join(f"`{run.trace['group']}`" for run in runs) or "none"
