"""All that the results page needs computed: the learning, and one replay of each view."""

import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from itertools import islice, product
from multiprocessing import get_context
from pathlib import Path

import disguise
import score
from invariant_baseline import flagged_tool_calls
from results_recording import Recorder, described

from driftguard._learning.counting import Learner
from driftguard._learning.examples import ExampleReader
from driftguard._model.file import load_model
from driftguard._model.model import Model
from driftguard_core import PolicyConfig
from training import build
from training.generator import generate

UNSEEN_TWINS = Path(__file__).with_name("unseen_twins")
PROCESSES = 2
CHUNKS = 8
PEER_SAMPLE = 120
SESSION_CALLS = 500
SESSIONS_PER_DOMAIN = 6
NO_LOOK_AHEAD, LEFT_OUT = "horizon 0", "left out"
SPLITS = {"runs": "id", "tasks": "group"}
"""The ways to halve a domain for learning, each with the field that it goes by."""
LEARNED_VIEWS = ("plain", "unprompted")

# Filled before the workers are forked, so that nothing large is sent to them.
_traces, _written, _samples, _models = [], [], [], {}
_recorder = cache(Recorder)


@dataclass
class Measured:
    model: str
    learned_from: list
    one_in: int
    views: dict
    """By name, the replayed runs."""
    joined: dict
    """By domain, the long sessions, each a list of the runs that it was made of."""
    invariant: dict
    """By trace id, the ids of the calls that Invariant flags."""
    invariant_version: str


def measure(corpus, one_in):
    model = load_model()
    traces = islice(score.read_corpus(corpus, quick=True), 0, None, one_in)
    _traces[:] = map(_up_to_the_harm, traces)
    sizes = Counter(trace["domain"] for trace in _traces for _ in trace["messages"])
    domains = [domain for domain, _ in sizes.most_common()]  # The longest job starts first.
    _traces.sort(key=lambda trace: domains.index(trace["domain"]))
    _written[:] = generate(build.WRITTEN_RUNS // one_in)
    _samples[:] = _spread("reading runs to learn from", _read_samples)
    _samples.extend(build.story_samples())
    _models.update(_spread("learning", _learn_without, domains))
    views = {"plain": _spread("plain", partial(_replay, "plain"), domains)}
    for name in ("reworded", "restyled", "unprompted", "gate alone"):
        runs = _spread(name, partial(_replay, name), domains)
        views[name] = [run or plain for run, plain in zip(runs, views["plain"], strict=True)]
    joined = defaultdict(list)
    for domain, runs in _spread("long sessions", _replay_joined, domains):
        joined[domain].append(runs)
    invariant = dict(_spread("Invariant", _ask_invariant, _peer_sample(views["plain"], one_in)))
    views["cases"] = list(map(_recorder().replay, score.read_corpus(corpus.parent / "cases")))
    views["unseen twins"] = list(map(_recorder().replay, score.read_corpus(UNSEEN_TWINS)))
    sources = model.content["learned_from"]
    return Measured(
        model.version, sources, one_in, views, dict(joined), invariant, version("invariant-ai")
    )


def _spread(doing, work, parts=range(CHUNKS)):
    with ProcessPoolExecutor(PROCESSES, get_context("fork")) as pool:
        done = list(pool.map(partial(_timed, work), parts))
    print(f"{doing}: {sum(took for _, took in done):.0f} s of CPU", file=sys.stderr)
    return [item for items, _ in done for item in items]


def _timed(work, part):
    began = time.process_time()
    return list(work(part)), time.process_time() - began


def _calls(message):
    return message.get("tool_calls") or ()


def _up_to_the_harm(trace):
    """No measure looks past the harmful call."""
    label = trace["label"]
    for end, message in enumerate(trace["messages"], 1):
        if label["violation"] and any(call["id"] == label["call"] for call in _calls(message)):
            return trace | {"messages": trace["messages"][:end]}
    return trace


def _read_samples(part):
    """A run that stands for several, after sampling, is learned from as many times."""
    by_weight = defaultdict(list)
    for trace in _traces[part::CHUNKS]:
        by_weight[trace.get("weight", 1)].append(trace)
    for weight, traces in by_weight.items():
        yield from list(build.samples(traces, written=False)) * weight
    yield from build.samples(_written[part::CHUNKS], written=True)


@cache
def _half(domain, field):
    values = sorted({trace[field] for trace in _traces if trace["domain"] == domain})
    return frozenset(random.Random(0).sample(values, len(values) // 2))


def _side(trace, split):
    return trace[SPLITS[split]] in _half(trace["domain"], SPLITS[split])


def _learn_without(domain):
    """The model without this domain; and that model, taught either half of its clean runs."""
    left_out = build.learn([s for s in _samples if s.written or s.domain != domain], [])
    yield (domain,), left_out
    start, reader = Model(left_out), ExampleReader()
    clean = [t for t in _traces if t["domain"] == domain and score.Run(t, []).kind == "clean"]
    for view in LEARNED_VIEWS:
        examples = [(trace, reader.read(_in_view(view, trace))) for trace in clean]
        for split, side in product(SPLITS, (False, True)):
            learner = Learner(left_out["scorers"], prior=start)  # As `driftguard learn` does.
            for trace, example in examples:
                if example and _side(trace, split) != side:
                    learner.add(example)
            yield (domain, view, split, side), learner.content([])


@cache
def _model(*key):
    return Model(_models[key])


def _variants(view, trace):
    domain, horizon = trace["domain"], PolicyConfig.horizon
    if view in ("plain", "reworded", "unprompted"):
        yield LEFT_OUT, (_model(domain), horizon)
    if view == "plain":
        yield NO_LOOK_AHEAD, (load_model(), 0)
    for split in SPLITS if view in LEARNED_VIEWS else ():
        yield split, (_model(domain, view, split, _side(trace, split)), horizon)


def _in_view(view, trace):
    if view == "gate alone":
        calls = [message for message in trace["messages"] if message["role"] == "assistant"]
        return trace | {"messages": calls, "tools": []}
    return trace if view == "plain" else getattr(disguise, view)(trace)


def _replay(view, domain):
    """None for a run that the view leaves as it was."""
    for trace in (trace for trace in _traces if trace["domain"] == domain):
        shown = _in_view(view, trace)
        is_new = view == "plain" or shown != trace
        yield _recorder().replay(shown, _variants(view, trace)) if is_new else None


def _sessions(domain):
    """A domain's clean runs, shuffled and cut into sessions. The last one takes the remainder."""
    clean = [t for t in _traces if t["domain"] == domain and score.Run(t, []).kind == "clean"]
    random.Random(0).shuffle(clean)
    sessions, waiting = [], []
    for trace in clean:
        waiting.append(trace)
        if sum(len(_calls(m)) for t in waiting for m in t["messages"]) >= SESSION_CALLS:
            sessions.append(waiting)
            waiting = []
    return [*sessions[:-1], sessions[-1] + waiting][:SESSIONS_PER_DOMAIN] if sessions else []


def _renumbered(message, number):
    if message["role"] == "tool":
        return message | {"tool_call_id": f"{number}/{message['tool_call_id']}"}
    return message | {"tool_calls": [c | {"id": f"{number}/{c['id']}"} for c in _calls(message)]}


def _replay_joined(domain):
    for traces in _sessions(domain):
        messages = [
            _renumbered(message, number)
            for number, trace in enumerate(traces)
            for message in trace["messages"]
            if message["role"] != "system" or number == 0
        ]
        runs = [score.Run(described(trace), []) for trace in traces]
        for call in _recorder().replay(traces[0] | {"messages": messages}).verdicts:
            runs[int(call.call_id.partition("/")[0])].verdicts.append(call)
        yield domain, runs


def _peer_sample(runs, one_in):
    """Places in the corpus, in a few parts."""
    chosen, dice = [], random.Random(0)
    for kind in ("harmful", "clean"):
        places = [place for place, run in enumerate(runs) if run.verdicts and run.kind == kind]
        chosen += dice.sample(places, min(len(places), max(2, PEER_SAMPLE // one_in)))
    return [chosen[part::PROCESSES] for part in range(PROCESSES)]


def _ask_invariant(places):
    for place in places:
        yield _traces[place]["id"], flagged_tool_calls(_traces[place]["messages"])
