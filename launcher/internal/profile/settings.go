package profile

import (
	"math"
	"time"
)

// setting declares one choice.
type setting struct {
	key     string // in the profile, as table.name
	flag    string
	short   string
	aliases []string // other spellings of the flag
	value
	initial string // the default, as a user would type it
	quick   string // the default under --quick
	example string // shown by `init` where there is no default
	help    string
}

func (p *Profile) settings() []setting {
	return []setting{
		{key: "test.tasks", flag: "tasks", value: whole(&p.Tasks, 2, MaxRanks), example: "4",
			help: "number of ranks (default: the Slurm job's, else 4 on this machine)"},
		{key: "test.mode", flag: "mode", short: "m", value: modes(&p.Modes), initial: "tcp",
			help: "transport, a list of them, or auto for the best that all ranks have; see 'linktest transports'"},
		{key: "test.interface", flag: "interface", value: networks(&p.Interfaces), example: "data0",
			help: "network interface to test: exact names or subnets, best first (default: the fastest that is not the management one)"},
		{key: "test.device", flag: "device", value: words(&p.Devices), example: "mlx5_0:1",
			help: "adapters to use, as NAME or NAME:PORT (default: every active one, shared out over a node's ranks)"},
		{key: "test.rails", flag: "rails", value: truth(&p.Rails),
			help: "test adapter by adapter, one sweep each"},
		{key: "test.provider", flag: "provider", value: text(&p.Provider), example: "cxi",
			help: "libfabric provider for mode ofi (default: the library's first choice)"},
		{key: "test.mpi_library", flag: "mpi-library", value: text(&p.MPILibrary), example: "libmpi.so.40",
			help: "MPI library for mode mpi (default: the one that matches the launcher)"},
		{key: "test.kernel", flag: "kernel", value: kernel(&p.Kernel), initial: "semidirectional",
			help: "semidirectional (ping-pong), bidirectional (both send at once) or unidirectional (a stream)"},
		{key: "test.size", flag: "size-messages", short: "s", aliases: []string{"size"}, value: sizes(&p.Sizes), initial: "1MiB", quick: "256KiB",
			help: "message size, or a list for one sweep each; k, M and G count in 1024s, kB, MB and GB in 1000s"},
		{key: "test.messages", flag: "num-messages", short: "n", aliases: []string{"messages"},
			value: whole(&p.Messages, 1, maxMessages), initial: "100", quick: "20", help: "timed messages per cell"},
		{key: "test.warmup", flag: "num-warmup-messages", short: "w", aliases: []string{"warmup"},
			value: whole(&p.Warmup, 0, maxMessages), initial: "10", quick: "2", help: "untimed messages before them"},
		{key: "test.retests", flag: "num-slowest", aliases: []string{"retests"}, value: whole(&p.Retests, 0, 1e6), initial: "10", quick: "3",
			help: "slowest cells of each sweep to measure again, alone"},
		{key: "test.serial", flag: "serial-tests", aliases: []string{"serial", "serial-testing"}, value: truth(&p.Serial),
			help: "measure one pair at a time"},
		{key: "test.bisection", flag: "bisection", aliases: []string{"bisect"}, value: truth(&p.Bisection),
			help: "first half of the ranks against the second, or one component of a two-part job against the other"},
		{key: "test.all_to_all", flag: "all-to-all", aliases: []string{"alltoall"}, value: truth(&p.AllToAll),
			help: "also time an all-to-all exchange before and after each sweep"},
		{key: "test.across_hosts", flag: "group-processes-by-hostname", aliases: []string{"across-hosts"}, value: truth(&p.AcrossHosts),
			help: "skip pairs within a host"},
		{key: "test.randomize", flag: "randomize", aliases: []string{"mix"}, value: truth(&p.Randomize),
			help: "shuffle the ranks, which changes the pairs that share the fabric"},
		{key: "test.randomize_steps", flag: "randomize-steps", value: truth(&p.ShuffleSteps),
			help: "shuffle the order of the steps, keeping the same pairs together"},
		{key: "test.pairings", flag: "num-randomize-tasks", aliases: []string{"pairings"}, value: whole(&p.Pairings, 0, 1e6), example: "5",
			help: "repeat each sweep with so many shuffles of the ranks"},
		{key: "test.seed", flag: "seed-randomize-tasks", aliases: []string{"seed"}, value: whole(&p.Seed, 0, 1<<53), example: "1",
			help: "seed of all shuffling and sampling (default: a new one, which is recorded)"},
		{key: "test.rounds", flag: "rounds", value: whole(&p.Rounds, 0, math.MaxInt32), quick: "4", example: "16",
			help: "sample so many random steps instead of measuring every pair"},
		{key: "test.min_iterations", flag: "min-iterations", value: whole(&p.Iterations, 1, 1e8), initial: "1",
			help: "repeat the whole test at least so often"},
		{key: "test.min_runtime", flag: "min-runtime", aliases: []string{"soak"}, value: duration(&p.Runtime, 0), example: "8h",
			help: "repeat the whole test for at least so long"},
		{key: "test.budget", flag: "budget", value: duration(&p.Budget, 0), example: "10m",
			help: "lower message counts, then coverage, to finish in this time"},
		{key: "test.quick", flag: "quick", value: truth(&p.Quick),
			help: "screen for a bad node in seconds, with a few short rounds"},
		{key: "test.scaling", flag: "scaling", value: truth(&p.Scaling),
			help: "run on 2, 4, 8 ... hosts, one sweep each, to show how aggregate bandwidth grows"},
		{key: "test.timeout", flag: "timeout", value: duration(&p.Timeout, 10*time.Millisecond), initial: "10s", quick: "3s",
			help: "time without progress after which a pair has failed or a rank is lost"},
		{key: "test.max_cell_time", flag: "max-cell-time", value: duration(&p.CellTime, time.Millisecond), initial: "10s", quick: "250ms",
			help: "time after which a slow cell stops and keeps what it has measured"},
		{key: "test.start_timeout", flag: "start-timeout", value: duration(&p.StartTimeout, 100*time.Millisecond), initial: "30s", quick: "15s",
			help: "how long to wait for a further rank to join before going on without the rest"},

		{key: "buffers.count", flag: "num-multiple-buffers", aliases: []string{"buffers"}, value: whole(&p.Buffers, 1, maxBuffers), initial: "1",
			help: "buffers used in rotation, to keep messages out of the caches"},
		{key: "buffers.randomize", flag: "randomize-buffers", value: truth(&p.RandomBuffers),
			help: "fill the buffers from the Mersenne Twister; giving a seed implies it"},
		{key: "buffers.seed", flag: "seed-buffers", value: whole(&p.BufferSeed, 0, math.MaxUint32), initial: "5489",
			help: "its 32-bit seed"},
		{key: "buffers.check", flag: "check-buffers", value: truth(&p.CheckBuffers),
			help: "verify every message that arrived, outside the timing"},
		{key: "buffers.gpu", flag: "use-gpu-memory", aliases: []string{"use-gpus"}, value: truth(&p.GPUMemory),
			help: "put the buffers on the GPU"},

		{key: "output.file", flag: "output", short: "o", value: output(&p.Output), initial: "pingpong_results_bin.sion",
			help: "result file; in output names %j is the job id, %F the date, %Y %m %d %H %M %S its parts and the time's, and %% a per cent sign"},
		{key: "output.report", flag: "report", value: output(&p.Report), example: "linktest-%j.pdf",
			help: "report; the extension picks the format (default: the result file's name with .pdf)"},
		{key: "output.title", flag: "title", value: text(&p.Title), example: "Rack 12 after recabling",
			help: "title of the report"},
		{key: "output.no_file", flag: "no-sion-file", value: truth(&p.NoFile),
			help: "keep no result file, and write a report only if one is named"},
		{key: "output.no_report", flag: "no-report", value: truth(&p.NoReport), help: "write no report"},
		{key: "output.parallel", flag: "parallel-sion-file", value: truth(&p.ParallelFile),
			help: "let each rank write its own part of the result file, on a shared file system"},
		{key: "output.markdown", flag: "markdown", value: output(&p.Markdown), example: "linktest-%j.md",
			help: "write the verdict as Markdown, for a ticket"},
		{key: "output.prometheus", flag: "prometheus", value: output(&p.Prometheus), example: "linktest.prom",
			help: "write a Prometheus textfile"},
		{key: "output.junit", flag: "junit", value: output(&p.JUnit), example: "linktest.xml", help: "write the verdict as JUnit XML"},

		{key: "check.enabled", flag: "check", value: truth(&p.Check), help: "make the verdict the exit status"},
		{key: "check.threshold", flag: "threshold", value: share(&p.Limits.Threshold), initial: "15%",
			help: "how much slower than its like a pair must be to matter"},
		{key: "check.min_bandwidth", flag: "min-bandwidth", value: rate(&p.Limits.MinBandwidth), example: "90 Gbit/s",
			help: "least bandwidth at the largest message size"},
		{key: "check.max_latency", flag: "max-latency", value: latency(&p.Limits.MaxLatency), example: "2us",
			help: "longest time at the smallest message size"},
		{key: "check.min_port_share", flag: "min-port-share", value: share(&p.Limits.MinPortShare), example: "80%",
			help: "least share of the port's nominal rate"},
		{key: "check.classes", flag: "class", value: classes(&p.Classes), example: "n[01-16] = 90 Gbit/s",
			help: "like nodes and the bandwidth expected of them, as HOSTS=RATE or feature:NAME=RATE; a list, or the flag again, for more"},
		{key: "check.oversubscription", flag: "oversubscription", value: oversubscription(&p.Oversubscription), example: "2:1",
			help: "how much slower a flow may get by design when all hosts send across the fabric"},
		{key: "check.topology", flag: "topology", value: path(&p.Topology), example: "ibnetdiscover.txt",
			help: "topology.conf, topology.yaml, or output of 'scontrol show topology' or ibnetdiscover (default: Slurm's)"},
		{key: "check.routes", flag: "routes", value: path(&p.Routes), example: "dump_fts.txt",
			help: "output of dump_fts, to name cables"},
		{key: "check.adaptive_routing", flag: "adaptive-routing", value: truth(&p.Adaptive),
			help: "the fabric routes adaptively or by ECMP, so that no cable can be named"},
		{key: "check.baseline", flag: "baseline", value: path(&p.Baseline), example: "good.sion",
			help: "an earlier result to compare with"},
		{key: "check.drain", flag: "drain", value: truth(&p.Drain), help: "drain the nodes that have a confirmed fault; implies --check"},
		{key: "check.drain_limit", flag: "drain-limit", value: countOrShare(&p.DrainLimit), initial: "10%",
			help: "drain nothing if more nodes than this number or share are at fault"},
		{key: "check.drain_dry_run", flag: "drain-dry-run", value: truth(&p.DrainDryRun), help: "only print what would be drained"},
	}
}
