# SPDX-License-Identifier: MIT
"""Reads a session's tables through the command line, so that they are the same as those of `cyclescope report`."""
import json
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

Row = dict[str, Any]


class Error(Exception):
    """A session could not be read, or a question about it makes no sense."""


class Session:
    """A session file. One that is still being recorded gives its latest figures each time."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._run("report", "--table=info", "--", str(self.path))

    def __repr__(self) -> str:
        return f"cyclescope.open({str(self.path)!r})"

    def table(
        self,
        table: str = "scopes",
        *,
        name: str | None = None,
        tags: Mapping[str, object] | None = None,
        thread: int | None = None,
        pid: int | None = None,
        start: float | None = None,
        end: float | None = None,
        tail: bool = False,
        limit: int | None = None,
        formulas: Iterable[str] = (),
    ) -> list[Row]:
        """The rows of a table of `cyclescope report`. `start` and `end` are in seconds, like --from and --to."""
        given = {"table": table, "name": name, "thread": thread, "pid": pid, "from": start, "to": end, "limit": limit}
        options = [(option, value) for option, value in given.items() if value is not None]
        options += [("tag", f"{key}={int(it) if isinstance(it, bool) else it}") for key, it in (tags or {}).items()]
        options += [("formula", formula) for formula in ([formulas] if isinstance(formulas, str) else formulas)]
        words = [word for option, value in options for word in (f"--{option}", str(value))]
        return self._run("report", *words, *(["--tail"] if tail else []), "--", str(self.path))

    def query(self, sql: str) -> list[Row]:
        """The rows that `cyclescope query` gives."""
        return self._run("query", "--", str(self.path), sql)

    def _run(self, command: str, *arguments: str) -> list[Row]:
        done = subprocess.run(
            [_program(), command, "--format=json", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        said = [line.removeprefix("cyclescope: ") for line in done.stderr.decode(errors="replace").splitlines()]
        if done.returncode != 0:
            raise Error("\n".join(said) or f"cyclescope {command} ended with status {done.returncode}")
        for caveat in said:
            warnings.warn(caveat, stacklevel=3)
        rows: list[Row] = json.loads(done.stdout)
        return rows


def open(path: str | os.PathLike[str]) -> Session:
    """Opens a session. Raises Error if it cannot be read."""
    return Session(path)


def _program() -> str:
    """The command line that was installed with this package, or else the one on the PATH."""
    package = Path(__file__).resolve().parent
    is_installed_with_it = package.match("lib/python3/dist-packages/cyclescope")
    beside = is_installed_with_it and shutil.which("cyclescope", path=package.parents[3] / "bin")
    if not (program := beside or shutil.which("cyclescope")):
        raise Error("reading a session needs the program 'cyclescope', which is not on the PATH")
    return program
