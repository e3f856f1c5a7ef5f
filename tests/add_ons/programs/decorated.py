"""Puts scopes on callables that are not plain functions, and in context managers. Each pause is 10 ms."""
import asyncio
import contextlib
import functools
import inspect
import pickle
import time
import types
from collections.abc import AsyncIterator, Callable, Generator, Iterator

from cyclescope import scope, tag

PAUSE = 0.01


class Handler:
    async def __call__(self, number: int) -> int:
        return await asyncio.sleep(PAUSE, number)


class Source:
    def __call__(self) -> Iterator[int]:
        time.sleep(PAUSE)
        yield 1


@scope
@types.coroutine
def legacy() -> Generator[None, None, int]:
    yield
    time.sleep(PAUSE)
    return 1


@scope
@contextlib.contextmanager
def held(number: int) -> Iterator[int]:
    time.sleep(PAUSE)
    with contextlib.suppress(KeyError):
        yield number


@scope
@contextlib.asynccontextmanager
async def held_async() -> AsyncIterator[None]:
    yield
    await asyncio.sleep(PAUSE)


@contextlib.contextmanager
def timed(name: str) -> Iterator[None]:
    with scope(name):
        yield


@contextlib.contextmanager
def timed_twice() -> Iterator[None]:
    with timed("twice"):
        yield


@scope
@functools.lru_cache
def cached(number: int) -> int:
    return number


class Holder:
    length = scope(len)
    source = scope(scope(Source()))
    bound = scope(Source().__call__)


def as_object(function: Callable[[], None]) -> Callable[[], object]:
    return functools.wraps(function)(Source())


@scope
@as_object
def replaced() -> None:
    pass


def hide(function: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(function)
    def hiding(*arguments: object) -> object:
        return function(*arguments)

    return hiding


@scope
async def task() -> None:
    handler = scope("object")(Handler())
    assert inspect.iscoroutinefunction(handler)
    assert await handler(1) == await scope("partial")(functools.partial(Handler(), 1))() == await legacy() == 1
    async with held_async():
        tag("in", "held_async")
    with timed("helper"):
        cached(1)
        tag("in", "helper")
    with timed_twice():
        cached(1)
        tag("in", "twice")
    with timed("awaiting"):
        await asyncio.sleep(PAUSE)
        cached(1)
        tag("in", "awaiting")
    with contextlib.ExitStack() as stack:
        stack.enter_context(timed("stacked"))
        await asyncio.sleep(0)
        tag("in", "stacked")
    tag("in", "task")


def main() -> None:
    asyncio.run(task())
    assert list(scope("iterated")(Source())()) == [1]
    with held(1) as number:
        tag("in", "held")
        raise KeyError
    assert number == 1
    assert Holder().length([1]) == 1
    assert list(Holder().source()) == list(Holder().bound()) == [1]
    assert Holder.source.__name__ == "Source"
    assert cached.cache_info().hits == 2
    assert pickle.loads(pickle.dumps([cached, replaced])) == [cached, replaced]
    for hidden in (hide(task), hide(Source()), hide(timed)):
        try:
            scope(hidden)
        except TypeError as error:
            assert "below that decorator" in str(error)
        else:
            raise AssertionError(hidden)
    print("done")


if __name__ == "__main__":
    main()
