package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Each peer returns the seconds of one message: half a round trip, or one message of a stream.

const mpirun = "mpirun.openmpi -n 2 --bind-to core "

func (b *bench) sockperf() peer {
	return peer{name: "sockperf", program: "sockperf", run: func() (float64, error) {
		return figure(`Latency is ([0-9.]+) usec`, 1e-6)(b.pair("sockperf server --tcp --nonblocked -i 127.0.0.1 -p PORT",
			"sockperf ping-pong --tcp --nonblocked -i 127.0.0.1 -p PORT -m 14 -t 1"))
	}}
}

func (b *bench) qperf() peer {
	return peer{name: "qperf", program: "qperf", run: func() (float64, error) {
		return figure(`latency\s+=\s+([0-9.]+) ns`, 1e-9)(b.pair("qperf -lp PORT", "qperf 127.0.0.1 -lp PORT -m 14 -t 1 -uu tcp_lat"))
	}}
}

func (b *bench) iperf3(bytes int64, options string) peer {
	return peer{name: "iperf3 " + options, program: "iperf3", run: func() (float64, error) {
		// Its largest write is 1 MiB.
		bits, err := figure(`(?s)"sum_received".*?"bits_per_second":\s*([0-9.e+]+)`, 1)(
			b.pair("iperf3 -s -1 -B 127.0.0.1 -p PORT", "iperf3 -c 127.0.0.1 -p PORT -l 1M -J "+options))
		return float64(8*bytes) / bits, err
	}}
}

// netpipe uses the rate in NetPIPE's file, in 2^20 bits per second, which has more digits than the time.
func (b *bench) netpipe(program string, bytes int64, messages int, options string) peer {
	arguments := fmt.Sprintf(" -l %d -u %d -p 0 -n %d %s", bytes, bytes, messages, options)
	return peer{name: "NetPIPE " + program, program: program, best: true, run: func() (_ float64, err error) {
		if program == "NPtcp" {
			_, err = b.pair("NPtcp -P PORT"+arguments+" -o server.out", "NPtcp -h 127.0.0.1 -P PORT"+arguments+" -o np.out")
		} else {
			_, err = b.output(both, mpirun+program+arguments+" -o np.out")
		}
		if err != nil {
			return 0, err
		}
		table, err := os.ReadFile(filepath.Join(b.dir, "np.out"))
		bits, err := figure(`\d+\s+([0-9.]+)`, 1<<20)(string(table), err)
		return float64(8*bytes) / bits, err
	}}
}

func (b *bench) osu(program string, bytes int64, messages int) peer {
	return peer{name: "OSU " + program, program: program, run: func() (float64, error) {
		value, err := figure(fmt.Sprintf(`(?m)^%d\s+([0-9.]+)`, bytes), 1)(
			b.output(both, fmt.Sprintf("%s%s -m %d:%d -i %d", mpirun, program, bytes, bytes, messages)))
		if strings.HasSuffix(program, "_bw") {
			return float64(bytes) / (value * 1e6), err
		}
		return value * 1e-6, err
	}}
}

// ucx uses the overall message rate, the last column, which has more digits than the time.
func (b *bench) ucx(test string, bytes int64, messages int) peer {
	return peer{name: "ucx_perftest " + test, program: "ucx_perftest", run: func() (float64, error) {
		rate, err := figure(`([0-9]+)\s*$`, 1)(b.pair(ucxMemory+" ucx_perftest -p PORT",
			fmt.Sprintf("%s ucx_perftest 127.0.0.1 -p PORT -t %s -s %d -n %d -w %d -f", ucxMemory, test, bytes, messages, messages/10)))
		return 1 / rate, err
	}}
}

// ucxMemory keeps UCX to shared memory.
const ucxMemory = "UCX_TLS=sm,self UCX_LOG_LEVEL=error"

// fabric uses the bandwidth, in 10^6 bytes per second, which has more digits than the time.
func (b *bench) fabric(bytes int64, messages int) peer {
	arguments := fmt.Sprintf("fi_pingpong -p shm -e rdm -m tagged -S %d -I %d", bytes, messages)
	return peer{name: "fi_pingpong", program: "fi_pingpong", run: func() (float64, error) {
		rate, err := figure(`s\s+([0-9.]+)\s+[0-9.]+\s+[0-9.]+\s*$`, 1e6)(b.pair(arguments+" -B PORT", arguments+" -P PORT 127.0.0.1"))
		return float64(bytes) / rate, err
	}}
}
