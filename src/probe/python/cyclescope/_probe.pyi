# SPDX-License-Identifier: MIT
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any, SupportsFloat, SupportsIndex, TypeVar, final, overload

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")

@final
class Scope:
    def __enter__(self) -> Scope: ...
    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None, /
    ) -> None: ...
    def __call__(self, function: _Function, /) -> _Function: ...

@overload
def scope(name: str, /) -> Scope: ...
@overload
def scope(function: _Function, /) -> _Function: ...
def tag(key: str, value: object, /) -> None: ...
def event(type: str, text: str = "", /) -> None: ...
def value(name: str, number: SupportsFloat | SupportsIndex, /) -> None: ...
def is_recording() -> bool: ...

# The rest is for the package itself.

@final
class Span:
    def enter(self) -> None: ...  # does nothing if it has been entered, or has ended
    def leave(self) -> None: ...
    def end(self) -> None: ...
    def is_newer_than_scope(self) -> bool: ...  # than this thread's innermost

def begin_span(name: str, file: str, line: int, /) -> Span: ...

# A site is the list [name, file, line, 0], whose last item is for `call` to fill in.
def call(
    site: list[str | int],
    function: Callable[..., _Result],
    arguments: tuple[object, ...],
    keywords: dict[str, object],
    /,
) -> _Result: ...
def note_collection(phase: str, info: dict[str, int], /) -> None: ...
def set_helpers(
    decorate: Callable[..., object],  # takes a function, and perhaps a name
    open_span: Callable[[str, FrameType], Callable[[], None] | FrameType],  # what ends it, or a plain scope's frame
    running_span: Callable[[int], Span | None],
    /,
) -> None: ...
