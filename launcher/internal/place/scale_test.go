package place

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"linktest/internal/facts/inventory"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/profile"
	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/described"
	"linktest/tests/synthetic"
)

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// received returns hosts as the launcher holds them, each with GUIDs and addresses of its own.
func received(b *testing.B, model results.Host, count int) []results.Host {
	b.Helper()
	random, folder, description := rand.New(rand.NewPCG(1, 1)), protocol.Folder{}, protocol.Describe(model)
	hosts := make([]results.Host, count)
	for n := range hosts {
		for i := range description.Details {
			detail := &description.Details[i]
			detail.GUID = fmt.Sprintf("0xa088c20300%06x", random.IntN(1<<24))
			if detail.LID > 0 {
				detail.LID = 1 + random.IntN(0xbfff)
			}
			for a := range detail.Addresses {
				detail.Addresses[a] = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(i), byte(n >> 8), byte(n)}), 16)
			}
		}
		var arrived protocol.Description
		err := control.Decode(control.Encode(description), &arrived)
		if err == nil {
			hosts[n], err = folder.Unpack(fmt.Sprint("n", n), arrived)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	return hosts
}

func fileSize(b *testing.B, hosts []results.Host) float64 {
	b.Helper()
	run, path := synthetic.Plan{Ranks: 2}.Run(), filepath.Join(b.TempDir(), "r.sion")
	run.Hosts = hosts
	w, err := sionfile.Create(path, run, false)
	if err != nil {
		b.Fatal(err)
	}
	if err := w.Close(true, ""); err != nil {
		b.Fatal(err)
	}
	file, err := sionfile.Open(path)
	if err != nil || len(file.Run.Hosts) != len(hosts) {
		b.Fatalf("the file does not read back: %v", err)
	}
	defer file.Close()
	info, _ := os.Stat(path)
	return float64(info.Size())
}

// BenchmarkInventory places and compares 65,536 ranks, and gives what their inventory costs the launcher and the file:
// 21 MB and 1.0 MB on 8,192 hosts with 12 ports and 8 GPUs, and 59 MB and 2.8 MB on 65,536 hosts with 3 ports.
func BenchmarkInventory(b *testing.B) {
	const total = 1 << 16
	for name, c := range map[string]struct {
		model   results.Host
		perHost int
	}{"DGX": {described.DGXH100(1).Describe(), 8}, "TwoSockets": {described.TwoSockets(1).Describe(), 1}} {
		b.Run(name, func(b *testing.B) {
			p := profile.Default()
			p.Modes, p.GPUMemory = []string{profile.Auto}, len(c.model.GPUs) > 0
			before := heap()
			hosts := received(b, c.model, total/c.perHost)
			held := heap() - before
			r := rankOn(&hosts[0], p)
			ranks := make([]Rank, total)
			for i := range ranks {
				r.Described = &hosts[i/c.perHost]
				r.Host, r.Machine = r.Described.Name, r.Described.Name
				ranks[i] = r
			}
			for b.Loop() {
				if _, _, err := Lanes(ranks, make([]Network, total), p); err != nil {
					b.Fatal(err)
				}
				inventory.Compare(hosts, nil)
			}
			b.ReportMetric(held/1e6, "MB-held")
			b.ReportMetric(fileSize(b, hosts)/1e6, "MB-in-file")
		})
	}
}
