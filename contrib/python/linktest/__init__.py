"""Results of linktest, LinkTest 1.2 and mympingpong as NumPy arrays.

The linktest program does the reading. It is looked for in $LINKTEST_BINARY, then on PATH.

    run = linktest.load("run.sion")
    print(run.hosts[3], numpy.nanmean(run.sweeps[0].mean_s[3]))
    print(run.verdict, [finding.summary for finding in run.findings])
    linktest.report("run.sion", "run.pdf")
"""

from __future__ import annotations

import enum
import json
import os
import subprocess
import tempfile
import warnings
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Check", "Error", "Finding", "Result", "Status", "Sweep", "check", "load", "report"]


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
    pattern: str = "pairs"
    beside: str = ""  # the load that it was measured under
    streams: int = 1
    p50_s: NDArray[np.float64] | None = None  # these three are None in a run without tails
    p99_s: NDArray[np.float64] | None = None
    p999_s: NDArray[np.float64] | None = None

    @property
    def bytes_per_s(self) -> NDArray[np.float64]:
        """The bandwidth of each cell."""
        return self.message_bytes / self.mean_s


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong or worth knowing, with the fields of `linktest check --json`."""

    id: str
    kind: str
    severity: str  # "fault", "warning" or "note"
    cause: str
    summary: str
    remedy: str
    hosts: list[str]
    nodes: list[str]
    adapters: list[str]
    switches: list[str]
    ports: list[str]
    confirmed: bool
    confidence: float | None
    slowdown: float | None
    measured_s: float | None
    expected_s: float | None
    evidence: list[str]
    alternatives: list[str]
    sweep: int


@dataclass(frozen=True)
class Check:
    """The verdict on a run. criteria is its acceptance sheet, which is empty without limits."""

    verdict: str  # "healthy", "faulty" or "inconclusive"
    reason: str
    findings: list[Finding]
    criteria: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Result:
    """A run. info is all that `linktest inspect --json` prints."""

    hosts: list[str]  # one for each rank
    complete: bool
    sweeps: list[Sweep]
    info: dict[str, Any]
    verdict: str = ""  # these three are those of check()
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)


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
    figures = ("status", "samples", "mean_s", "stddev_s", "min_s", "max_s", "p50_s", "p99_s", "p999_s")
    sweeps = [
        Sweep(
            mode=str(arrays["mode"][i]) or None,
            kernel=str(arrays["kernel"][i]),
            message_bytes=int(size),
            pattern=str(arrays["pattern"][i]),
            beside=str(arrays["beside"][i]),
            streams=int(arrays["streams"][i]),
            **{name: arrays[name][i] for name in figures if name in arrays},
        )
        for i, size in enumerate(arrays["message_bytes"])
    ]
    judged = check(source)
    return Result(info["hosts"], info["complete"], sweeps, info, judged.verdict, judged.reason, judged.findings)


def check(path: str | os.PathLike[str], **options: str | float | bool | os.PathLike[str]) -> Check:
    """Give the verdict on a result, without loading its cells. A fault is no error.

    Options are those of `linktest check`, with _ for -: baseline="nightly", min_bandwidth="90 Gbit/s".
    """
    faulty, inconclusive = 3, 4
    answer = json.loads(_run("check", os.path.abspath(path), "--json", *_flags(options), accept=(0, faulty, inconclusive)))
    findings = [Finding(**{f.name: finding[f.name] for f in fields(Finding)}) for finding in answer["findings"]]
    return Check(answer["verdict"], answer["reason"], findings, answer.get("criteria", []))


def report(path: str | os.PathLike[str], output: str | os.PathLike[str], **options: str | float | bool) -> None:
    """Draw a report in the format that the extension of output names.

    Options are those of `linktest report`, with _ for -: title="Rack 7", dpi=300.
    """
    _run("report", "-i", os.path.abspath(path), "-o", os.path.abspath(output), *_flags(options))


def _flags(options: dict[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def _run(*arguments: str, accept: tuple[int, ...] = (0,)) -> bytes:
    program = os.environ.get("LINKTEST_BINARY", "linktest")
    try:
        done = subprocess.run([program, *arguments], capture_output=True, check=False)
    except OSError as error:
        raise Error(f"cannot run {program}: {error}; put it on PATH or set LINKTEST_BINARY") from error
    if done.returncode not in accept:
        raise Error(done.stderr.decode(errors="replace").strip())
    return done.stdout
