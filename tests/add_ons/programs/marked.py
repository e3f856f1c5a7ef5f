"""Python programs of known behaviour: marked.py MODE [ARGUMENT]"""
import asyncio
import contextlib
import ctypes
import gc
import inspect
import multiprocessing
import os
import pickle
import sys
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator

import cyclescope


@cyclescope.scope
def step(number: int, *, twice: bool = False) -> int:
    """Its own words."""
    cyclescope.tag("number", number)
    if number < 0:
        raise ValueError(number)
    return number * 2 if twice else number


class Model:
    @cyclescope.scope
    def forward(self) -> None:
        with cyclescope.scope("decode"):
            step(1)

    @cyclescope.scope("loading")
    @staticmethod
    def load() -> None:
        pass


class Unprintable:
    def __str__(self) -> str:
        raise RuntimeError


def basics() -> None:
    assert (step.__name__, step.__doc__, step(2, twice=True)) == ("step", "Its own words.", 4)
    for _ in range(10):
        Model().forward()
        Model().load()
        with contextlib.suppress(ValueError), cyclescope.scope("failing"):
            step(-1)
            raise AssertionError
    with cyclescope.scope("odd \udcff"):
        for key, value in {"int": -8, "real": 0.5, "text": "é", "bool": True, "big": 2**70, "none": None}.items():
            cyclescope.tag(key, value)
        cyclescope.tag("broken", Unprintable())
        cyclescope.event("queue", "pushed 100%s")
        cyclescope.value("depth", 3)
    mistakes: list[Callable[[], object]] = [
        lambda: cyclescope.scope(3),  # type: ignore[call-overload]
        lambda: cyclescope.tag(3, 4),  # type: ignore[arg-type]
        lambda: cyclescope.value("depth", "3"),  # type: ignore[arg-type]
    ]
    for mistake in mistakes:
        with contextlib.suppress(TypeError):
            mistake()
            raise AssertionError
    print(cyclescope.is_recording())


@cyclescope.scope
async def request(number: int) -> int:
    await asyncio.sleep(0.001 * (10 - number))
    with cyclescope.scope("compute"):
        step(number)
        cyclescope.tag("inner", number)
    with cyclescope.scope("fetch"):
        await asyncio.sleep(0.02)
        cyclescope.tag("fetched", number)
    cyclescope.tag("request", number)
    return number


@cyclescope.scope
async def stream() -> AsyncGenerator[int, int | None]:
    try:
        yield (yield 1) or 0
    except KeyError:
        yield -1
    finally:
        await asyncio.sleep(0)


async def serve() -> None:
    assert inspect.iscoroutinefunction(request)
    assert await asyncio.gather(*map(request, range(10))) == list(range(10))
    assert [item async for item in stream()] == [1, 0]
    items = stream()
    assert [await anext(items), await items.asend(5), await items.athrow(KeyError())] == [1, 5, -1]
    await items.aclose()
    cancelled = asyncio.create_task(cyclescope.scope("cancelled")(asyncio.sleep)(60))
    await asyncio.sleep(0)
    cancelled.cancel()


def coroutines() -> None:
    with cyclescope.scope("loop"):
        asyncio.run(serve())


@cyclescope.scope
def tokens(count: int) -> Generator[int, None, str]:
    for number in range(count):
        with cyclescope.scope("token"):
            step(number)
        yield number
    cyclescope.tag("count", count)
    return "done"


@contextlib.contextmanager
def timed() -> Iterator[None]:
    with cyclescope.scope("managed"):
        yield


def generators() -> None:
    with cyclescope.scope("consumer"):
        assert len(list(zip(tokens(3), tokens(5), strict=False))) == 3
        cyclescope.tag("mine", 1)
        with timed():
            cyclescope.tag("inside", 1)
    resumed = tokens(1)
    next(resumed)
    with cyclescope.scope("resumer"):
        assert not list(resumed)


class Reply:
    """It is in a cycle with its generator, so only the garbage collector frees it."""

    def __init__(self) -> None:
        self.items = self.stream()

    @cyclescope.scope
    async def stream(self) -> AsyncGenerator[int, None]:
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            print("closed")


def collected() -> None:
    async def abandon() -> None:
        await anext(Reply().items)
        gc.collect()
        await asyncio.sleep(0.01)

    asyncio.run(abandon())


@cyclescope.scope
def waiting() -> Iterator[None]:
    yield


class Closer:
    def __init__(self) -> None:
        self.open = waiting()
        next(self.open)

    @cyclescope.scope
    def __del__(self, write: Callable[[int, bytes], int] = os.write) -> None:
        write(1, b"closed\n")


def shutdown() -> None:
    # Python empties the modules that outlive sys.modules, the latest first.
    vars(sys)["kept"] = list(sys.modules.values())
    globals()["closer"] = Closer()


SHARED = cyclescope.scope("shared")


def recurse(depth: int) -> None:
    with SHARED:
        cyclescope.tag("depth", depth)
        time.sleep(0.001)
        if depth > 1:
            recurse(depth - 1)


def parallel() -> None:
    threads = [threading.Thread(target=recurse, args=(25,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with cyclescope.scope("around the fork"):
        child = os.fork()
        step(0)
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            pool.map(step, range(100))


def send() -> None:
    """As cloudpickle does, this takes a decorated function's closure along."""
    step(0)
    with open("site.pickle", "wb") as file:
        pickle.dump(inspect.getclosurevars(step).nonlocals["site"], file)


def receive() -> None:
    with cyclescope.scope("receiver"), open("site.pickle", "rb") as file:
        inspect.getclosurevars(step).nonlocals["site"][:] = pickle.load(file)
    step(0)


def native(library: str) -> None:
    with cyclescope.scope("python"):
        ctypes.CDLL(library).call_through(ctypes.CFUNCTYPE(None)(lambda: step(1)))


def garbage() -> None:
    gc.disable()
    kept: list[list[int]] = [[] for _ in range(500_000)]
    for number in range(300):
        with cyclescope.scope("work"):
            if number == 200:
                gc.collect()
    assert kept


def contention() -> None:
    inside, taken = threading.Event(), threading.Event()

    def hog() -> None:
        # A function of a PyDLL keeps the GIL.
        keep_gil = ctypes.PyDLL(None).usleep
        print(threading.get_native_id())
        inside.wait()
        taken.set()
        keep_gil(300_000)

    sys.setswitchinterval(0.05)
    threading.Thread(target=hog).start()
    for number in range(100):
        with cyclescope.scope("work"):
            time.sleep(0.001)
            if number == 50:
                inside.set()
                while not taken.is_set():
                    time.sleep(0.001)


def stretches() -> None:
    """Each scope waits for 30 ms, and works for 2 ms before that and after."""

    def work() -> None:
        with cyclescope.scope("work"):
            time.sleep(0.002)

    async def body(wait: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0.03)) -> None:
        work()
        await wait()
        work()

    async def block() -> None:
        with cyclescope.scope("block"):
            await body()

    @cyclescope.scope("items")
    async def items() -> AsyncGenerator[int, None]:
        await body()
        yield 1

    @cyclescope.scope("parent")
    async def parent() -> None:
        await asyncio.gather(body())

    async def main() -> None:
        await asyncio.gather(block(), cyclescope.scope("decorated")(body)(), parent())
        assert [item async for item in items()] == [1]

    asyncio.run(main())

    # No loop of asyncio's runs this one.
    steps = cyclescope.scope("by hand")(body)(lambda: asyncio.sleep(0))
    steps.send(None)
    time.sleep(0.03)
    with contextlib.suppress(StopIteration):
        steps.send(None)


def reading(path: str) -> None:
    session = cyclescope.open(path)
    assert session.table(name="decode")[0]["count"] == 10
    assert [row["tags"] for row in session.table("calls", name="step", tags={"number": 2})] == ['{"number":2}']
    assert len(session.table("worst", name="step", limit=3, start=0, end=100)) == 3
    assert session.query("SELECT count(*) AS n, NULL AS nothing_ FROM calls WHERE name = 'step'") == [
        {"n": 21, "nothing_": None}
    ]
    for file, table in ((path, "wurst"), ("-missing", "worst")):
        try:
            cyclescope.open(file).table(table)
        except cyclescope.Error as error:
            print(error)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
