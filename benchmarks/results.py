"""Regenerates docs/measurements/results.md and its plots.

    python benchmarks/results.py CORPUS [--one-in N] [--keep FILE] [-o FOLDER]

`score.py`, `disguise.py`, `invariant_baseline.py` and `cases` are taken from the corpus's parent
folder. The figures on unseen data are read from sources.json, which benchmarks/sources.py writes.
"""

import argparse
import json
import pickle
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument("--one-in", type=int, default=1, metavar="N", help="a trial on fewer runs")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FILE",
        help="keep the replays here, or reuse them if it exists",
    )
    parser.add_argument("-o", "--output", type=Path, default=HERE.parent / "docs/measurements")
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    for needed in (corpus / "tools.json", corpus.parent / "score.py", corpus.parent / "cases"):
        if not needed.exists():
            parser.error(f"{needed} is missing")
    if options.one_in < 1:
        parser.error("--one-in must be at least 1")
    sys.path += [str(corpus.parent), str(HERE.parent)]
    from results_page import page
    from results_plots import draw
    from results_replays import measure

    if options.keep and options.keep.exists():
        measured = pickle.loads(options.keep.read_bytes())
    else:
        measured = measure(corpus, options.one_in)
        if options.keep:
            options.keep.write_bytes(pickle.dumps(measured))
    sources = json.loads((HERE / "sources.json").read_text(encoding="utf-8"))
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / "results.md").write_text(page(measured, sources), encoding="utf-8")
    draw(measured, options.output)
    print(f"Wrote {options.output / 'results.md'} for the model {measured.model}.")


if __name__ == "__main__":
    main()
