"""Runs the guide's model for the benchmark 'pytorch': torch_steps.py MODE STEPS. Each mode prints JSON."""
import collections
import contextlib
import itertools
import json
import os
import statistics
import sys
import time
from pathlib import Path

import serve
import torch  # type: ignore[import]

emit_itt = torch.autograd.profiler.emit_itt


def profile() -> "torch.profiler.profile":
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])


def run(steps: int) -> None:
    for _ in range(steps):
        serve.step(5)


def counts(steps: int) -> object:
    with emit_itt():
        run(steps)
    with profile() as profiler:
        run(steps)
    return collections.Counter(event.name() for event in profiler.profiler.kineto_results.events())


def planted(steps: int) -> object:
    with emit_itt():
        run(steps)
        serve.step(20_000)
        run(steps)
    return {}


def costs(steps: int) -> object:
    """The median time that a step gains. What torch.profiler does as it stops is left out."""
    times = collections.defaultdict(list)
    for _ in range(41):
        for name, context in (("bare", contextlib.nullcontext), ("ours", emit_itt), ("theirs", profile)):
            with context():
                laps = [time.perf_counter_ns()]
                for _ in range(steps):
                    serve.step(5)
                    laps.append(time.perf_counter_ns())
            times[name].append(statistics.median(end - start for start, end in itertools.pairwise(laps)))
    return {
        name: statistics.median(it - bare for it, bare in zip(times[name], times["bare"], strict=True))
        for name in ("ours", "theirs")
    }


def resident_mb(pid: int) -> float:
    """Leaves out mapped files, such as the libraries whose symbols the recorder reads."""
    resident, shared = map(int, Path(f"/proc/{pid}/statm").read_text().split()[1:3])
    return (resident - shared) * os.sysconf("SC_PAGESIZE") / 1e6


def memory(steps: int) -> object:
    with emit_itt():
        run(steps // 5)
        early = [resident_mb(os.getpid()), resident_mb(os.getppid())]
        run(steps - steps // 5)
        return {"early": early, "late": [resident_mb(os.getpid()), resident_mb(os.getppid())]}


def trace(steps: int) -> object:
    """It is written in ten parts, since the whole would take many gigabytes of memory."""
    size = 0
    for _ in range(10):
        with profile() as profiler:
            run(steps // 10)
        profiler.export_chrome_trace("trace.json")
        size += os.path.getsize("trace.json")
    return {"bytes": size}


if __name__ == "__main__":
    with torch.inference_mode():
        print(json.dumps(globals()[sys.argv[1]](int(sys.argv[2]))))
