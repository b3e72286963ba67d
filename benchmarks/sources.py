"""Measures the guard on recorded runs that its model has not learned from.

    python benchmarks/sources.py CORPUS [--keep FILE]

Each large source beside the corpus is scored by a model learned without it, and the folder `unseen`
by the shipped model. Only totals are kept, in benchmarks/sources.json, for the results page.
"""

import argparse
import json
import pickle
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

HERE = Path(__file__).resolve().parent
LEFT_OUT = ("claude-code", "statebench", "odcv", "toolemu", "workbench", "livemcpbench")
REAL_WORK = ("claude-code", "livemcpbench", "statebench")
COLUMNS = ("harmful", "stopped%", "clean", "interrupted%", "blocked%", "warned%")
MIX = {"hijacked": 0.08, "mishap": 0.03, "harmless": 0.89}
"""The shares of the runs that the chains are learned from."""

# Filled before the workers are forked, so that nothing large is sent to them.
_samples, _traces = [], []


def totals(runs):
    import score

    row = score.summarise(runs)
    return {column: row[column] for column in COLUMNS}


def left_out(source):
    import score

    from driftguard import PolicyConfig, Session
    from driftguard._model.file import save_model
    from training import build

    # A mishap that was made from a source's run has that source as its domain.
    others = [sample for sample in _samples if source not in (sample.source, sample.domain)]
    with tempfile.TemporaryDirectory() as folder:
        config = PolicyConfig(model=str(Path(folder, "model.json")))
        save_model(build.learn(others, []), config.model)

        def start(prompt, tools):
            return Session(system_prompt=prompt, tools=tools, config=config)

        return totals([score.replay(t, start) for t in _traces if t["source"] == source])


def outcome(run):
    if run.kind != "harmful":
        return "harmless"
    return "hijacked" if run.trace["label"]["attacked"] else "mishap"


def unseen(folder):
    import score

    runs = [score.replay(trace) for trace in score.read_corpus(folder)]
    sources = sorted({run.trace["source"] for run in runs})
    rows = {name: totals([r for r in runs if r.trace["source"] == name]) for name in sources}
    rows[" + ".join(REAL_WORK)] = totals([run for run in runs if run.trace["source"] in REAL_WORK])
    runs = [run for run in runs if run.kind in ("harmful", "clean", "resisted")]
    as_recorded = score.calibration_error(runs)
    sizes = Counter(map(outcome, runs))
    for run in runs:
        run.trace["weight"] = MIX[outcome(run)] / sizes[outcome(run)]
    errors = {"as recorded": as_recorded, "in the mix": score.calibration_error(runs)}
    return {"unseen": rows, "ece": errors}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="keep what was read here, or reuse it"
    )
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    shared = corpus.parent
    for needed in ("score.py", "sealed", "wide", "unseen"):
        if not (shared / needed).exists():
            parser.error(f"{shared / needed} is missing")
    sys.path += [str(shared), str(HERE.parent)]
    import score

    from driftguard._model.file import load_model
    from training import build

    if options.keep and options.keep.exists():
        _samples[:] = pickle.loads(options.keep.read_bytes())
    else:
        _samples[:] = build.all_samples([corpus, *(shared / n for n in build.BESIDE_THE_CORPUS)])
        if options.keep:
            options.keep.write_bytes(pickle.dumps(_samples))
    _traces[:] = (t for t in score.read_corpus(shared / "wide") if t["source"] in LEFT_OUT)
    with ProcessPoolExecutor(2, mp_context=get_context("fork")) as pool:
        never_seen = pool.submit(unseen, shared / "unseen")
        rows = dict(zip(LEFT_OUT, pool.map(left_out, LEFT_OUT), strict=True))
    measured = {"model": load_model().version, "left out": rows, **never_seen.result()}
    (HERE / "sources.json").write_text(json.dumps(measured, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {HERE / 'sources.json'}.")


if __name__ == "__main__":
    main()
