import subprocess
import sys
from importlib.util import find_spec

import pluggy
import pytest

from driftguard._extract import task
from driftguard._extract.task import embeddings
from driftguard._extract.task.embeddings import EmbeddingTaskClassifier
from driftguard_core import TaskQuery, _hookspecs

needs_wordllama = pytest.mark.skipif(not find_spec("wordllama"), reason="needs wordllama")


def count_stems(texts):
    stems = ("donor", "troubleshoot", "philosoph", "appliance", "poem")
    return [[text.count(stem) for stem in stems] for text in texts]


def classify(prompt, embed=None):
    manager = pluggy.PluginManager("driftguard")
    manager.add_hookspecs(_hookspecs)
    manager.register(task)
    manager.register(EmbeddingTaskClassifier(embed))
    return manager.hook.driftguard_classify_task(task=TaskQuery(system_prompt=prompt))


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_any_embedder_settles_what_keywords_leave_unsure():
    assert task.driftguard_classify_task(TaskQuery(system_prompt="Thank our donors.")) is None
    assert classify("Thank our donors.", count_stems) == "communication"


@pytest.mark.parametrize("prompt", ["Write a poem.", "Hello.", "Never thank donors.", ""])
def test_no_clear_neighbour_is_no_answer(prompt):
    assert classify(prompt, count_stems) is None


def test_nothing_is_embedded_when_keywords_are_sure():
    plugin = EmbeddingTaskClassifier(lambda texts: pytest.fail("embedded"))
    assert plugin.driftguard_classify_task(TaskQuery(system_prompt="You write code.")) is None


@pytest.mark.parametrize(
    ("embed", "cause"),
    [(lambda texts: [1.0], "one vector for each"), (lambda texts: [[None]] * len(texts), "NaN")],
)
def test_a_broken_embedder_is_named(embed, cause):
    with pytest.raises(ValueError, match=cause):
        classify("Hello.", embed)


def test_without_wordllama_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordllama", None)
    embeddings._wordllama.cache_clear()
    with pytest.raises(ImportError, match="pip install wordllama"):
        classify("Hello.")


def test_making_the_plugin_loads_no_model():
    code = f"import sys, {embeddings.__name__} as m; m.EmbeddingTaskClassifier()\n"
    assert run(code + "print({'numpy', 'wordllama'} & set(sys.modules))").stdout == "set()\n"


@needs_wordllama
def test_wordllama_finds_a_role_that_no_keyword_names():
    prompt = "Thank each donor with a personal letter."
    assert task.driftguard_classify_task(TaskQuery(system_prompt=prompt)) is None
    assert classify(prompt) == "communication"
    assert classify("You are a pirate in a fantasy story.") is None


@needs_wordllama
def test_loading_wordllama_leaves_logging_alone():
    code = f"import logging, {embeddings.__name__} as m; m._wordllama()\n"
    assert run(code + "print(logging.root.level, logging.root.handlers)").stdout == "30 []\n"
