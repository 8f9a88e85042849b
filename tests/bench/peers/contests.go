package main

import "fmt"

const mebibyte = 1 << 20

func (b *bench) contests() []contest {
	list := []contest{{name: "tcp, 14 B", high: 1.02, ours: b.ours("", "-m tcp", 14, 20000),
		peers: []peer{b.sockperf(), b.netpipe("NPtcp", 14, 20000, ""), b.qperf()}}}
	for _, mib := range []int64{1, 16} {
		bytes, n := mib*mebibyte, int(640/mib)
		list = append(list,
			contest{name: fmt.Sprintf("tcp, %d MiB, ping-pong", mib), high: 0.90, bytes: bytes, ours: b.ours("", "-m tcp", bytes, n/2),
				peers: []peer{b.netpipe("NPtcp", bytes, n/2, "")}},
			contest{name: fmt.Sprintf("tcp, %d MiB, streaming", mib), high: 0.90, bytes: bytes, ours: b.ours("", "-m tcp --unidirectional", bytes, n),
				peers: []peer{b.netpipe("NPtcp", bytes, n, "-s"), b.iperf3(bytes, "-t 1")}},
			contest{name: fmt.Sprintf("tcp, %d MiB, streaming, beside a sender that does not copy", mib), high: 1,
				bytes: bytes,
				ours:  b.ours("", "-m tcp --unidirectional", bytes, n), peers: []peer{b.iperf3(bytes, "-Z -t 1")}})
	}
	list = append(list,
		contest{name: "shm, 8 B", high: 0.90, ours: b.ours("", "-m shm", 8, 500000), peers: []peer{b.ucx("tag_lat", 8, 2000000)}},
		contest{name: "shm, 1 MiB, streaming", high: 0.80, bytes: mebibyte, ours: b.ours("", "-m shm --unidirectional", mebibyte, 1280),
			peers: []peer{b.ucx("tag_bw", mebibyte, 5120), b.netpipe("NPopenmpi", mebibyte, 1280, "-s"), b.osu("osu_bw", mebibyte, 80)}})
	for _, size := range []struct {
		name     string
		bytes    int64
		messages int
	}{{"8 B", 8, 200000}, {"1 MiB", mebibyte, 500}} {
		bytes, n := size.bytes, size.messages
		list = append(list,
			contest{name: "mpi, " + size.name, high: 1.02, bytes: bytes, ours: b.ours("", "-m mpi --mpi-library libmpi.so.40", bytes, n),
				peers: []peer{b.netpipe("NPopenmpi", bytes, n, ""), b.osu("osu_latency", bytes, 4*n)}},
			contest{name: "ucp, " + size.name, high: 1.02, bytes: bytes, ours: b.ours(ucxMemory, "-m ucp", bytes, n), peers: []peer{b.ucx("tag_lat", bytes, 4*n)}},
			contest{name: "ofi, " + size.name, high: 1.02, bytes: bytes, ours: b.ours("", "-m ofi --provider shm", bytes, n), peers: []peer{b.fabric(bytes, 4*n)}})
	}
	const started = 50000 // messages
	list = append(list, contest{name: "mpi, 8 B, started by mpirun", high: 1.02, bytes: 8,
		ours: b.oursUnderMpirun(8, started), peers: []peer{b.netpipe("NPopenmpi", 8, started, "")}})
	return append(list, b.meeting("shm"), b.meeting("tcp"), b.wholeRun(), b.shaped("100mbit", 3), b.shaped("1gbit", 30))
}

// wholeRun leaves out what LinkTest 1.2 does not do in its run either: the report.
func (b *bench) wholeRun() contest {
	return contest{name: "a whole run, 64 ranks, shm, 3 x 128 KiB", high: 0.30,
		ours: func() (timing, error) {
			seconds, err := b.wall("linktest run --tasks 64 -m shm -s 128KiB -n 3 -w 0 --no-report")
			return timing{mean: seconds}, err
		},
		peers: []peer{{name: "LinkTest 1.2", program: "mpilinktest", run: func() (float64, error) {
			return b.wall("mpirun.openmpi -n 64 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 mpilinktest")
		}}}}
}

// shaped compares readings on a link whose rate is known, with Ethernet's packet size.
func (b *bench) shaped(rate string, messages int) contest {
	configure := func(lines ...string) error {
		for _, line := range lines {
			if _, err := b.output(both, line); err != nil {
				return err
			}
		}
		return nil
	}
	return contest{name: "accuracy on a link shaped to " + rate, low: 0.98, high: 1.02, bytes: mebibyte,
		ours:  b.ours("", "-m tcp --unidirectional", mebibyte, messages),
		peers: []peer{b.iperf3(mebibyte, "-t 2")},
		around: func() (func(), error) {
			return func() { _ = configure("tc qdisc del dev lo root", "ip link set lo mtu 65536") }, // the namespace is ours
				configure("ip link set lo mtu 1500", "tc qdisc add dev lo root handle 1: htb default 1",
					"tc class add dev lo parent 1: classid 1:1 htb rate "+rate+" burst 16k cburst 16k quantum 60000")
		}}
}
