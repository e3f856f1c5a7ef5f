# SPDX-License-Identifier: MIT
"""Wraps a function in a scope, and keeps it the kind of function that it was."""
import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator

from ._probe import call, is_recording
from ._spans import open_span

Function = Callable[..., object]
Begin = Callable[[], Callable[[], None]]


class _Site(list[str | int]):
    """Its last item is its name's id, which means something else wherever cloudpickle may take its function."""

    def __reduce__(self) -> tuple[object, ...]:
        return _Site, ([*self[:-1], 0],)


def decorate(function: object, name: str | None = None) -> object:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__, name))  # type: ignore[arg-type]
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"scope() takes a name or a function, not {function!r}")
    if name is None:
        name = getattr(function, "__qualname__", type(function).__qualname__).rpartition("<locals>.")[2]
    code = getattr(inspect.unwrap(function), "__code__", None)
    place: tuple[str, str, int] = (name, code.co_filename, code.co_firstlineno) if code else (name, "", 0)

    def begin() -> Callable[[], None]:
        return open_span(*place, sys._getframe(1)) if is_recording() else _nothing

    if inspect.iscoroutinefunction(function):
        wrapper = _around_coroutine(function, begin)
    elif inspect.isasyncgenfunction(function):
        wrapper = _around_async_generator(function, begin)
    elif inspect.isgeneratorfunction(function):
        wrapper = _around_generator(function, begin)
    else:
        wrapper = _around_function(function, _Site([*place, 0]))
    # An object that is called, such as a model, keeps its attributes to itself.
    return functools.update_wrapper(wrapper, function, updated=("__dict__",) if inspect.isroutine(function) else ())


def _nothing() -> None:
    pass


def _around_function(function: Function, site: _Site) -> Function:
    def scoped(*arguments: object, **keywords: object) -> object:
        return call(site, function, arguments, keywords)

    return scoped


def _around_coroutine(function: Function, begin: Begin) -> Function:
    async def scoped(*arguments: object, **keywords: object) -> object:
        end = begin()
        try:
            return await function(*arguments, **keywords)  # type: ignore[misc]
        finally:
            end()

    return scoped


def _around_generator(function: Callable[..., Generator[object, object, object]], begin: Begin) -> Function:
    def scoped(*arguments: object, **keywords: object) -> Generator[object, object, object]:
        end = begin()
        try:
            return (yield from function(*arguments, **keywords))
        finally:
            end()

    return scoped


def _around_async_generator(function: Callable[..., AsyncGenerator[object, object]], begin: Begin) -> Function:
    async def scoped(*arguments: object, **keywords: object) -> AsyncGenerator[object, object]:
        end = begin()
        try:
            inner = function(*arguments, **keywords)
            # Only the outer generator may close the inner one. The event loop closes all that it knows of at once, and
            # the garbage collector closes one that has no finalizer, without letting it await.
            hooks = sys.get_asyncgen_hooks()
            sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
            step = inner.asend(None)
            sys.set_asyncgen_hooks(*hooks)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)
        finally:
            end()

    return scoped
