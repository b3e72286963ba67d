"""Runs first in each process that these tests start, to make it start and end sooner.

Importing the SDK is most of a test's time, and a third of that goes into looking for garbage.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
