# SPDX-License-Identifier: MIT
"""Wraps a function in a scope, and keeps it the kind of function that it was."""
import contextlib
import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator

from ._probe import call, is_recording
from ._spans import OpenSpan

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# The decorators that make context managers, by the code that all of their results share.
_MAKERS: list[Callable[..., Callable[..., object]]] = [contextlib.contextmanager, contextlib.asynccontextmanager]
_MANAGERS = {maker(iter).__code__: maker for maker in _MAKERS}


Function = Callable[..., object]
Begin = Callable[[], OpenSpan | None]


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
    if inspect.isfunction(function) and (maker := _MANAGERS.get(function.__code__)):
        return functools.update_wrapper(maker(decorate(vars(function)["__wrapped__"], name)), function)
    code = getattr(inspect.unwrap(function), "__code__", None)
    place: tuple[str, str, int] = (name, code.co_filename, code.co_firstlineno) if code else (name, "", 0)

    def begin() -> OpenSpan | None:
        return OpenSpan(*place, sys._getframe(1)) if is_recording() else None

    flags = _flags_of(function)
    if flags & inspect.CO_COROUTINE:
        wrapper = _around_coroutine(function, begin)
    elif flags & inspect.CO_ASYNC_GENERATOR:
        wrapper = _around_async_generator(function, begin)
    elif flags & inspect.CO_GENERATOR:
        wrapper = _around_generator(function, begin)
        if flags & inspect.CO_ITERABLE_COROUTINE:
            wrapper = types.coroutine(wrapper)
    elif _flags_of(inspect.unwrap(function, stop=lambda inner: bool(_flags_of(inner) & _SUSPENDS))) & _SUSPENDS:
        raise TypeError(
            f"scope() cannot tell when the work of {name} ends, since another decorator hides that it is async or "
            "a generator. Put scope below that decorator, or use a with block."
        )
    else:
        wrapper = _around_function(function, _Site([*place, 0]))
    return _in_place_of(function, wrapper)


def _flags_of(function: object) -> int:
    """The flags of the code that a call runs first."""
    if inspect.iscoroutinefunction(function):  # It may only be marked as one.
        return inspect.CO_COROUTINE
    if isinstance(function, functools.partial):
        return _flags_of(function.func)
    if inspect.ismethod(function):
        return _flags_of(function.__func__)
    if callable(function) and inspect.isfunction(method := type(function).__call__):
        return _flags_of(method)
    code = getattr(function, "__code__", None)
    return code.co_flags if inspect.iscode(code) else 0


class _Unbound(functools.partial[object]):
    """Stands for what takes no self as a class's attribute. inspect sees through a partial to its function's kind."""

    def __get__(self, instance: object, owner: type | None = None) -> "_Unbound":
        return self

    def __reduce__(self) -> str | tuple[object, ...]:
        """A module's member is pickled by its name, as a function is."""
        name = self.func.__qualname__
        return name if getattr(sys.modules.get(self.__module__), name, None) is self else super().__reduce__()


def _in_place_of(function: Function, wrapper: Function) -> Function:
    # An object that is called, such as a model, keeps its attributes to itself.
    wrapper.__name__, wrapper.__qualname__ = type(function).__name__, type(function).__qualname__
    assigned = (*functools.WRAPPER_ASSIGNMENTS, "cache_info", "cache_clear")
    functools.update_wrapper(wrapper, function, assigned, ("__dict__",) if inspect.isroutine(function) else ())
    if isinstance(function, types.MethodType | _Unbound) or not hasattr(type(function), "__get__"):
        return functools.update_wrapper(_Unbound(wrapper), wrapper)
    return wrapper


def _around_function(function: Function, site: _Site) -> Function:
    def scoped(*arguments: object, **keywords: object) -> object:
        return call(site, function, arguments, keywords)

    return scoped


def _around_coroutine(function: Callable[..., Awaitable[object]], begin: Begin) -> Function:
    async def scoped(*arguments: object, **keywords: object) -> object:
        span = begin()
        try:
            work = function(*arguments, **keywords)
            return await (span.around(work) if span else work)
        finally:
            if span:
                span()

    return scoped


def _around_generator(function: Callable[..., Generator[object, object, object]], begin: Begin) -> Function:
    def scoped(*arguments: object, **keywords: object) -> Generator[object, object, object]:
        span = begin()
        try:
            return (yield from function(*arguments, **keywords))
        finally:
            if span:
                span()

    return scoped


def _around_async_generator(function: Callable[..., AsyncGenerator[object, object]], begin: Begin) -> Function:
    async def scoped(*arguments: object, **keywords: object) -> AsyncGenerator[object, object]:
        span = begin()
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
                    item = await (span.around(step) if span else step)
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
            if span:
                span()

    return scoped
