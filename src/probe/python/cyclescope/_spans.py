# SPDX-License-Identifier: MIT
"""Scopes that stay open across an await or a yield. Other work runs meanwhile, so they are spans."""
import contextlib
import dis
import inspect
import sys
from collections.abc import Awaitable, Callable
from types import CodeType, FrameType

from ._probe import Span, begin_span
from ._stretches import follow_task, in_stretches

# The open spans, by the id of the frame that they time, the innermost last. A span is running while its frame is.
_open: dict[int, list[Span]] = {}

# Whether a with block suspends, by its code's id and its offset. Each entry keeps its code, and so its id, alive.
_verdicts: dict[tuple[int, int], tuple[CodeType, bool]] = {}
_MOST_VERDICTS = 4096

# What runs a generator under @contextmanager up to its yield.
_ENTER_MANAGER = contextlib._GeneratorContextManager.__enter__.__code__


class OpenSpan:
    """A span that begins now. Calling it ends it."""

    __slots__ = ("_is_followed", "_is_in_own_frame", "_key", "_span")

    def __init__(self, name: str, file: str, line: int, frame: FrameType) -> None:
        user = _user_of(frame)
        self._key = id(user)
        self._is_in_own_frame = user is frame
        self._span = begin_span(name, file, line)
        _open.setdefault(self._key, []).append(self._span)
        # Only a coroutine is sure to stay in one task.
        self._is_followed = bool(user.f_code.co_flags & inspect.CO_COROUTINE) and follow_task(self._span)

    def around(self, awaitable: Awaitable[object]) -> Awaitable[object]:
        """For a span whose work is all in what its own frame awaits."""
        return in_stretches(self._span, awaitable) if self._is_in_own_frame and not self._is_followed else awaitable

    def __call__(self) -> None:
        self._span.end()
        spans = _open[self._key]
        spans.remove(self._span)
        if not spans:
            del _open[self._key]


def open_if_suspended(name: str, frame: FrameType) -> Callable[[], None] | FrameType:
    """For a with statement in a generator or a coroutine. One that never suspends is an ordinary scope in a frame."""
    user = frame
    while _suspends(user.f_code, user.f_lasti):
        caller = user.f_back
        if not (caller and caller.f_code is _ENTER_MANAGER and caller.f_back):
            return OpenSpan(name, frame.f_code.co_filename, frame.f_lineno or 0, frame)
        user = caller.f_back  # The yield only runs this frame's with block, so that block decides.
    return user


def _user_of(frame: FrameType) -> FrameType:
    """A generator under @contextmanager times the with block of whoever uses it."""
    user = frame
    while (caller := user.f_back) and caller.f_globals is vars(contextlib):
        while caller.f_globals is vars(contextlib) and caller.f_back:
            caller = caller.f_back
        user = caller
    return user


def running(scopes_frame: int) -> Span | None:
    """The innermost span around the caller, unless the scope in the frame with this id is further in."""
    frame = sys._getframe().f_back
    while frame:
        spans = _open.get(id(frame))
        if id(frame) == scopes_frame:
            return spans[-1] if spans and spans[-1].is_newer_than_scope() else None
        if spans:
            return spans[-1]
        frame = frame.f_back
    return None


def _suspends(code: CodeType, offset: int) -> bool:
    if not (known := _verdicts.get((id(code), offset))):
        if len(_verdicts) >= _MOST_VERDICTS:
            _verdicts.clear()
        known = _verdicts[id(code), offset] = (code, _block_has_a_yield(code, offset))
    return known[1]


def _block_has_a_yield(code: CodeType, offset: int) -> bool:
    """Reads the with block that is being entered at this offset. A span is always safe, so in doubt it says yes."""
    bytecode = dis.Bytecode(code)
    steps = {step.offset: step for step in bytecode}
    yields = [at for at, step in steps.items() if step.opname in ("YIELD_VALUE", "YIELD_FROM")]
    if offset in steps and steps[offset].opname == "SETUP_WITH":  # Python 3.10
        return any(offset < at < steps[offset].argval for at in yields)

    def handlers(at: int) -> list[int]:
        """Where an exception at this offset goes, the innermost first."""
        found: list[int] = []
        entries = getattr(bytecode, "exception_entries", ())
        while (entry := next((e for e in entries if e.start <= at < e.end), None)) and entry.target not in found:
            at = entry.target
            found.append(at)
        return found

    # The block is all that the handler covers which first applies after this instruction.
    inside = handlers(min((at for at in steps if at > offset), default=offset))
    if not inside or inside[0] in handlers(offset):
        return True
    if [step.opname for at, step in steps.items() if at >= inside[0]][:2] != ["PUSH_EXC_INFO", "WITH_EXCEPT_START"]:
        return True
    return any(inside[0] in handlers(at) for at in yields)
