# SPDX-License-Identifier: MIT
"""Makes a stretch of each step of an async scope, from where it resumes to where it next waits."""
import sys
import threading
import types
from collections.abc import Awaitable, Callable, Generator
from typing import TYPE_CHECKING

from ._probe import Span, is_recording

if TYPE_CHECKING:
    import asyncio

# The open spans of each of asyncio's tasks, by its id. A task's spans end before it goes.
_of_task: dict[int, list[Span]] = {}


class _Loop(threading.local):
    # Those that began in a step which was not seen to begin. They are left as the next callback starts.
    unseen: list[Span] | None = None
    step_is_seen = False


_loop = _Loop()
_run_callback: Callable[["asyncio.Handle"], None] | None = None


def _run_in_stretches(handle: "asyncio.Handle") -> None:
    """Stands in for the method with which asyncio's own loop runs each callback, and so each step of a task."""
    assert _run_callback
    if not is_recording():
        return _run_callback(handle)
    task = id(getattr(getattr(handle, "_callback", None), "__self__", None))
    for span in _loop.unseen or ():
        span.leave()
    _loop.unseen, _loop.step_is_seen = None, True
    for span in _of_task.get(task, ()):
        span.enter()
    try:
        _run_callback(handle)
    finally:
        _loop.step_is_seen = False
        for span in _of_task.get(task, ()):
            span.leave()


def follow_task(span: Span) -> Callable[[], None] | None:
    """Enters the span in each step of the running task. Returns what stops that, or None if the loop is not asyncio's."""
    global _run_callback
    if "asyncio" not in sys.modules:
        return None
    import asyncio

    loop = asyncio._get_running_loop()
    if not isinstance(loop, asyncio.BaseEventLoop) or not (task := asyncio.current_task(loop)):
        return None
    if not _run_callback:
        _run_callback = asyncio.Handle._run
        setattr(asyncio.Handle, "_run", _run_in_stretches)  # noqa: B010
    key = id(task)
    spans = _of_task.setdefault(key, [])
    spans.append(span)
    if not _loop.step_is_seen:
        _loop.unseen = [*(_loop.unseen or ()), span]
        loop.call_soon(int)
    span.enter()

    def stop() -> None:
        spans.remove(span)
        if not spans:
            _of_task.pop(key, None)

    return stop


@types.coroutine
def in_stretches(span: Span, awaitable: Awaitable[object]) -> Generator[object, object, object]:
    """Awaits it, on any event loop, and enters the span for each step."""
    steps = awaitable if isinstance(awaitable, types.GeneratorType) else awaitable.__await__()
    sent: object = None
    thrown: BaseException | None = None
    while True:
        span.enter()
        try:
            signal = steps.send(sent) if thrown is None else steps.throw(thrown)
        except StopIteration as stop:
            return stop.value
        finally:
            thrown = None
            span.leave()
        try:
            sent = yield signal
        except GeneratorExit:
            steps.close()
            raise
        except BaseException as error:
            thrown = error
