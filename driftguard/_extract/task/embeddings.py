"""Names the task category by meaning, where keywords are unsure. A plugin, off until registered."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from driftguard._extract.data import table
from driftguard._extract.task.keywords import classify_by_keywords
from driftguard._extract.task.negation import STOP, affirmed_words
from driftguard_core import TaskQuery, hookimpl

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    Embedder = Callable[[list[str]], ArrayLike]
    Vectors = NDArray[np.float64]

_MOST_WORDS = 80
_LEAST_SIMILARITY = 0.2
_LEAST_MARGIN = 0.1


class EmbeddingTaskClassifier:
    """A plugin that compares a system prompt with descriptions of each kind of agent.

    `embed` turns a list of texts into one vector each. The default is wordllama, which is loaded
    when a prompt first needs it. Classifying raises `ImportError` if that is not installed, and
    `ValueError` if `embed` returns anything but one finite vector for each text.
    """

    def __init__(self, embed: Embedder | None = None) -> None:
        self._embed = embed

    @hookimpl(trylast=True)
    def driftguard_classify_task(self, task: TaskQuery) -> str | None:
        """The category that is clearly the nearest; None if there is none, or keywords are sure."""
        # Embeddings hardly notice a "not", so they never see what it negates.
        words = [
            word for word in affirmed_words(task.system_prompt or "") if word not in (STOP, ",")
        ]
        if not words or classify_by_keywords(task) is not None:
            return None
        origin, centroids = self._space
        vector = self._vectors([" ".join(words[:_MOST_WORDS])])[0]
        if not vector.any():
            return None
        similarity = centroids @ _unit(vector - origin)
        second, first = similarity.argsort()[-2:]
        if similarity[first] < max(_LEAST_SIMILARITY, similarity[second] + _LEAST_MARGIN):
            return None
        category = list(table("task_prototypes"))[int(first)]
        return None if category == "none" else category

    @cached_property
    def _space(self) -> tuple[Vectors, Vectors]:
        """The prototypes' mean, and each category's direction from it.

        Embedders differ in how alike they find unrelated texts. Measuring from the mean takes
        most of that difference away.
        """
        import numpy as np

        prototypes = table("task_prototypes").values()
        means = np.array([self._vectors(texts.splitlines()).mean(axis=0) for texts in prototypes])
        origin = means.mean(axis=0)
        return origin, _unit(means - origin)

    def _vectors(self, texts: list[str]) -> Vectors:
        import numpy as np

        embed = _wordllama() if self._embed is None else self._embed
        vectors = np.asarray(embed(texts), dtype=np.float64)
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise ValueError(
                f"The embedder must return one vector for each text: it was given {len(texts)} "
                f"and returned an array of shape {vectors.shape}."
            )
        if not np.isfinite(vectors).all():
            raise ValueError("The embedder returned a vector that holds NaN or infinity.")
        return _unit(vectors)


def _unit(vectors: Vectors) -> Vectors:
    lengths = (vectors**2).sum(axis=-1, keepdims=True) ** 0.5
    scaled: Vectors = vectors / lengths.clip(min=1e-12)
    return scaled


@cache
def _wordllama() -> Embedder:
    import logging

    root = logging.getLogger()
    level, handlers = root.level, root.handlers[:]
    try:
        wordllama = import_module("wordllama")
    except ImportError as error:
        raise ImportError(
            "Classifying tasks by embeddings needs wordllama. Install it with "
            "`pip install wordllama 'tokenizers<1'`, or install DriftGuard with its "
            "`embeddings` extra."
        ) from error
    finally:
        # Importing wordllama configures the root logger, which belongs to the application.
        root.setLevel(level)
        root.handlers[:] = handlers
    # It finds the tokenizer that it ships with only if told that its own folder is the cache.
    folder = Path(wordllama.__path__[0])
    embed: Embedder = wordllama.WordLlama.load(cache_dir=folder, disable_download=True).embed
    return embed
