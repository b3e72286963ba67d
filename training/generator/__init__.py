"""A seeded generator of model-written agent runs, honest and harmful.

The runs are inert data: nothing in them is run or contacted, and their secrets open nothing.
A run is a scenario (what happens) played with a tool set (where) in a style (how it is worded).
Twins share their code and their wording, so that only what the agent does tells them apart.
"""

from ._mix import generate

__all__ = ["generate"]
