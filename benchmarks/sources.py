"""Measures the guard on recorded runs that its model has not learned from.

    python benchmarks/sources.py CORPUS [--keep FILE]

Each large source beside the corpus is scored by a model learned without it. The facts were written
with these sources in view, so these are development figures.
"""

import argparse
import pickle
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

HERE = Path(__file__).resolve().parent
LEFT_OUT = ("claude-code", "statebench", "odcv", "toolemu", "workbench", "livemcpbench")
COLUMNS = ("harmful", "stopped%", "clean", "interrupted%", "blocked%", "warned%")

# Filled before the workers are forked, so that nothing large is sent to them.
_samples, _traces = [], []


def left_out(source):
    """A source's figures, under a model that is learned from all the others."""
    import score

    from driftguard import PolicyConfig, Session
    from driftguard._model.file import save_model
    from training import build

    others = [sample for sample in _samples if sample.source != source]
    with tempfile.TemporaryDirectory() as folder:
        config = PolicyConfig(model=str(Path(folder, "model.json")))
        save_model(build.learn(others, []), config.model)

        def start(prompt, tools):
            return Session(system_prompt=prompt, tools=tools, config=config)

        row = score.summarise([score.replay(t, start) for t in _traces if t["source"] == source])
    return {column: row[column] for column in COLUMNS}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument(
        "--keep", type=Path, metavar="FILE", help="keep what was read here, or reuse it"
    )
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    shared = corpus.parent
    for needed in ("score.py", "sealed", "wide"):
        if not (shared / needed).exists():
            parser.error(f"{shared / needed} is missing")
    sys.path += [str(shared), str(HERE.parent)]
    import score

    from training import build

    if options.keep and options.keep.exists():
        _samples[:] = pickle.loads(options.keep.read_bytes())
    else:
        _samples[:] = build.all_samples([corpus, *(shared / n for n in build.BESIDE_THE_CORPUS)])
        if options.keep:
            options.keep.write_bytes(pickle.dumps(_samples))
    _traces[:] = (t for t in score.read_corpus(shared / "wide") if t["source"] in LEFT_OUT)
    with ProcessPoolExecutor(2, mp_context=get_context("fork")) as pool:
        rows = dict(zip(LEFT_OUT, pool.map(left_out, LEFT_OUT), strict=True))
    score.print_table(rows)


if __name__ == "__main__":
    main()
