"""Results of linktest, LinkTest 1.2 and mympingpong as NumPy arrays.

The linktest program does the reading. It is looked for in $LINKTEST_BINARY, then on PATH.

    run = linktest.load("run.sion")
    print(run.hosts[3], numpy.nanmean(run.sweeps[0].mean_s[3]))
    linktest.report("run.sion", "run.pdf")
"""

from __future__ import annotations

import enum
import json
import os
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Error", "Result", "Status", "Sweep", "load", "report"]


class Error(Exception):
    """linktest failed; the text is its own message."""


class Status(enum.IntEnum):
    """The values of Sweep.status."""

    UNTESTED = 0
    OK = 1
    FAILED = 2


@dataclass(frozen=True, eq=False)
class Sweep:
    """One matrix. Arrays are indexed [from, to]; a time that is not known is NaN."""

    mode: str | None
    kernel: str
    message_bytes: int
    status: NDArray[np.uint8]
    samples: NDArray[np.int32]  # -1 where the file does not say
    mean_s: NDArray[np.float64]
    stddev_s: NDArray[np.float64]
    min_s: NDArray[np.float64]
    max_s: NDArray[np.float64]

    @property
    def bytes_per_s(self) -> NDArray[np.float64]:
        """The bandwidth of each cell."""
        return self.message_bytes / self.mean_s


@dataclass(frozen=True, eq=False)
class Result:
    """A run. info is all that `linktest inspect --json` prints."""

    hosts: list[str]  # one for each rank
    complete: bool
    sweeps: list[Sweep]
    info: dict[str, Any]


def load(path: str | os.PathLike[str], sweep: int | None = None) -> Result:
    """Read every sweep of a result, or just one. A sweep takes 37 bytes a cell.

    What linktest says about a damaged or unfinished file becomes a warning.
    """
    source = os.path.abspath(path)
    info = json.loads(_run("inspect", source, "--json"))
    for text in info["warnings"]:
        warnings.warn(f"{source}: {text}", stacklevel=2)
    chosen = [] if sweep is None else [f"--sweep={sweep}"]
    with tempfile.TemporaryDirectory() as folder:
        exported = os.path.join(folder, "cells.npz")
        _run("export", source, "-o", exported, *chosen)
        with np.load(exported) as archive:
            arrays = dict(archive)
    figures = ("status", "samples", "mean_s", "stddev_s", "min_s", "max_s")
    sweeps = [
        Sweep(
            mode=str(arrays["mode"][i]) or None,
            kernel=str(arrays["kernel"][i]),
            message_bytes=int(size),
            **{name: arrays[name][i] for name in figures},
        )
        for i, size in enumerate(arrays["message_bytes"])
    ]
    return Result(info["hosts"], info["complete"], sweeps, info)


def report(path: str | os.PathLike[str], output: str | os.PathLike[str], **options: str | float | bool) -> None:
    """Draw a report in the format that the extension of output names.

    Options are those of `linktest report`, with _ for -: title="Rack 7", dpi=300.
    """
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    _run("report", "-i", os.path.abspath(path), "-o", os.path.abspath(output), *flags)


def _run(*arguments: str) -> bytes:
    program = os.environ.get("LINKTEST_BINARY", "linktest")
    try:
        done = subprocess.run([program, *arguments], capture_output=True, check=False)
    except OSError as error:
        raise Error(f"cannot run {program}: {error}; put it on PATH or set LINKTEST_BINARY") from error
    if done.returncode != 0:
        raise Error(done.stderr.decode(errors="replace").strip())
    return done.stdout
