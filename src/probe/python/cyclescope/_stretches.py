# SPDX-License-Identifier: MIT
"""Makes a stretch of each step of an async scope, from where it resumes to where it next waits."""
import sys
import threading
import types
from collections.abc import Awaitable, Callable, Generator
from contextvars import Context, ContextVar
from typing import TYPE_CHECKING

from ._probe import Span, is_recording

if TYPE_CHECKING:
    import asyncio

# The spans that a task works for: its own, and those that were open where it was started. Entering one that has ended
# does nothing.
_of_task: ContextVar[tuple[Span, ...]] = ContextVar("cyclescope.spans", default=())
_NO_TASK = Context()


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
    is_step = hasattr(getattr(getattr(handle, "_callback", None), "__self__", None), "get_coro")
    context: Context = getattr(handle, "_context") if is_step else _NO_TASK  # noqa: B009
    for span in _loop.unseen or ():
        span.leave()
    _loop.unseen, _loop.step_is_seen = None, True
    for span in context.get(_of_task, ()):
        span.enter()
    try:
        _run_callback(handle)
    finally:
        _loop.step_is_seen = False
        for span in context.get(_of_task, ()):
            span.leave()


def follow_task(span: Span) -> bool:
    """Enters the span in each step of the running task, and of those that it starts.

    Returns False if the loop is not asyncio's.
    """
    global _run_callback  # noqa: PLW0603
    if "asyncio" not in sys.modules:
        return False
    import asyncio

    loop = asyncio._get_running_loop()
    if not isinstance(loop, asyncio.BaseEventLoop) or not asyncio.current_task(loop):
        return False
    if not _run_callback:
        _run_callback = asyncio.Handle._run
        setattr(asyncio.Handle, "_run", _run_in_stretches)  # noqa: B010
    _of_task.set((*(other for other in _of_task.get() if other.is_open()), span))
    if not _loop.step_is_seen:
        _loop.unseen = [*(_loop.unseen or ()), span]
        loop.call_soon(int)
    span.enter()
    return True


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
