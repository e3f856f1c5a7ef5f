# SPDX-License-Identifier: MIT
"""Marks scopes for the cyclescope profiler, and reads its sessions. With no recorder, the marks do nothing.

    @cyclescope.scope
    def step(): ...

    with cyclescope.scope("decode"):
        cyclescope.tag("batch", 8)

    rows = cyclescope.open("run.cyclescope").table("worst", name="decode")
"""
import atexit
import gc
import sys

# A free-threaded Python loads an extension of the stable ABI all the same, and crashes.
if sys.version_info < (3, 10) or "t" in sys.abiflags:
    raise ImportError("cyclescope needs CPython 3.10 or later, and not the free-threaded kind")

from . import _decorators, _probe, _spans, _stretches
from ._decorators import decorate
from ._probe import event, is_recording, scope, tag, value
from ._session import Error, Row, Session, open

__all__ = ["Error", "Row", "Session", "event", "is_recording", "open", "scope", "tag", "value"]

_probe.set_helpers(decorate, _spans.open_if_suspended, _spans.running)
if _probe.note_collection not in gc.callbacks:
    gc.callbacks.append(_probe.note_collection)

# As Python shuts down, it empties the modules that it knows of. A destructor may call a decorated function after that.
atexit.register(lambda: [sys.modules.pop(module.__name__, None) for module in (_decorators, _spans, _stretches)])
