"""Prints the nanoseconds of an empty context manager, of a scope, and of what a scope adds as a decorator."""
import statistics
import time
import timeit

import cyclescope


class Empty:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass


def plain() -> None:
    pass


scoped = cyclescope.scope(plain)
TURN = 5000
statements = ("with Empty(): pass", "with cyclescope.scope('empty'): pass", "scoped()", "plain()")
timers = [timeit.Timer(statement, globals=globals()) for statement in statements]
turns = []
for _ in range(301):
    turns.append([timer.timeit(TURN) * 1e9 / TURN for timer in timers])
    time.sleep(0.002)
empty, scope, with_decorator, without = (statistics.median(times) for times in zip(*turns, strict=True))
print(empty, scope, with_decorator - without)
