"""Tests of the module, and of the exports with NumPy and h5py as the judges. `go test ./tests` runs them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py  # type: ignore
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import linktest

ROOT = Path(__file__).resolve().parents[2]
OURS = ROOT / "sionfile/testdata/format-1.sion"
LINKTEST = ROOT / "sionfile/testdata/linktest-1.2/n16-parallel.sion"
MYMPINGPONG = ROOT / "internal/facts/pingpongfile/testdata/n8.h5"


class Test(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def export(self, source: Path, name: str, *flags: str) -> Path:
        program = os.environ.get("LINKTEST_BINARY", "linktest")
        subprocess.run([program, "export", str(source), "-o", str(self.folder / name), *flags], check=True)
        return self.folder / name

    def test_load_gives_the_matrix_of_linktest_12(self) -> None:
        want = json.loads(LINKTEST.with_suffix(".json").read_text())
        matrix = np.array(want["matrix_s"])
        np.fill_diagonal(matrix, np.nan)
        run = linktest.load(LINKTEST)
        (sweep,) = run.sweeps
        self.assertEqual((run.hosts, run.complete, sweep.mode), (want["hosts"], True, None))
        assert_array_equal(sweep.mean_s, matrix)
        assert_array_equal(sweep.bytes_per_s, want["message_bytes"] / matrix)
        assert_array_equal(np.load(self.export(LINKTEST, "means.npy")), matrix)
        self.assertTrue(np.isnan(sweep.stddev_s).all())
        self.assertEqual(sweep.samples[0, 1], -1)

    def test_load_one_sweep_with_failures(self) -> None:
        self.assertEqual([s.mode for s in linktest.load(OURS).sweeps], ["tcp", "shm", "tcp"])
        (sweep,) = linktest.load(OURS, sweep=1).sweeps
        self.assertEqual((sweep.kernel, sweep.message_bytes), ("bidirectional", 2**33))
        self.assertEqual(list(sweep.status[0]), [linktest.Status.UNTESTED, 1, 1, linktest.Status.FAILED])
        ok = sweep.status == linktest.Status.OK
        assert_array_equal(np.isfinite(sweep.mean_s), ok)
        self.assertTrue(((sweep.min_s < sweep.mean_s) & (sweep.mean_s < sweep.max_s))[ok].all())

    def test_damage_is_a_warning_or_an_error(self) -> None:
        cut = self.folder / "-cut $(x).sion"
        cut.write_bytes(OURS.read_bytes()[:-300])
        with self.assertWarnsRegex(UserWarning, "cut short"):
            self.assertFalse(linktest.load(cut).complete)
        with self.assertRaisesRegex(linktest.Error, "not a SION file"):
            linktest.load(__file__)

    def test_verdict_and_findings(self) -> None:
        slow, healthy = (LINKTEST.with_name(f"n8-net-{name}.sion") for name in ("slow-node06", "healthy"))
        run = linktest.load(slow)
        (finding,) = (f for f in run.findings if f.severity == "fault")
        self.assertEqual((run.verdict, finding.id, finding.hosts), ("faulty", "host:node06", ["node06"]))
        self.assertEqual(linktest.check(healthy).verdict, "healthy")
        limited = linktest.check(healthy, min_bandwidth="10 Tbit/s")
        self.assertEqual((limited.verdict, limited.criteria[0]["outcome"]), ("faulty", "fail"))
        with self.assertRaisesRegex(linktest.Error, "not a rate"):
            linktest.check(healthy, min_bandwidth="fast")

    def test_report(self) -> None:
        linktest.report(LINKTEST, self.folder / "report.svg", title="Rack 7")
        self.assertIn(b"<svg", (self.folder / "report.svg").read_bytes())

    def test_hdf5_has_the_layout_of_mympingpong(self) -> None:
        with h5py.File(MYMPINGPONG) as theirs, h5py.File(self.export(MYMPINGPONG, "again.h5")) as ours:
            for name, value in theirs.attrs.items():
                self.assertIs(type(ours.attrs[name]), type(value), name)
            for name in "aborted", "failed", "iterations", "msgsize", "pairmode", "totalranks":
                self.assertEqual(ours.attrs[name], theirs.attrs[name], name)
            self.assertEqual({k: (v.shape, v.dtype) for k, v in ours.items()}, {k: (v.shape, v.dtype) for k, v in theirs.items()})
            assert_array_equal(ours["rankdata"], theirs["rankdata"])
            assert_array_equal(ours["data"][..., :2], theirs["data"][..., :2])

    def test_hdf5_keeps_figures_and_failures(self) -> None:
        (want,) = linktest.load(OURS, sweep=1).sweeps
        path = self.export(OURS, "ours.h5", "--sweep=1")
        with h5py.File(path) as file:
            self.assertTrue(file.attrs["failed"])
            assert_array_equal(file["fail"], want.status == linktest.Status.FAILED)
            assert_allclose(file["data"][1, 2], [200, want.mean_s[1, 2], want.stddev_s[1, 2]], rtol=1e-6)
        (got,) = linktest.load(path).sweeps
        assert_array_equal(got.status, want.status)
        assert_allclose(got.stddev_s, want.stddev_s, rtol=1e-6)

    def test_deviation_is_rid_of_the_zero_that_mympingpong_adds(self) -> None:
        samples = np.array([3e-6, 4e-6, 9e-6])
        path = self.folder / "planted.h5"
        path.write_bytes(MYMPINGPONG.read_bytes())
        with h5py.File(path, "r+") as file:
            file["data"][2, 5] = 3, samples.mean(), np.append(0, samples).std()
        (sweep,) = linktest.load(path).sweeps
        assert_allclose([sweep.mean_s[2, 5], sweep.stddev_s[2, 5]], [samples.mean(), samples.std(ddof=1)], rtol=1e-5)


if __name__ == "__main__":
    unittest.main()
