package kernels

import (
	"net/netip"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"linktest/cgo"
	"linktest/results"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// twoRanks opens a mode twice in this process, with room for a test.
func twoRanks(t *testing.T, mode string, test Test) (links [2]*Link) {
	transport, _ := cgo.Find(mode)
	from, to := test.Footprint()
	for rank := range links {
		data := must(cgo.HostMemory(from + to))
		endpoint := must(transport.Open(cgo.Config{Rank: rank, Ranks: 2, LocalRank: rank, LocalRanks: 2,
			Interface: "lo", Address: netip.MustParseAddr("127.0.0.1"), Data: data,
			Token: must(cgo.HostMemory(TokenBytes(test.Links())))}))
		t.Cleanup(func() { endpoint.Close(true) })
		links[rank] = NewLink(endpoint, must(NewBuffers(data, from, nil)), true, time.Minute)
	}
	return links
}

func both(do func(rank int)) {
	var group sync.WaitGroup
	group.Go(func() { do(0) })
	group.Go(func() { do(1) })
	group.Wait()
}

// spareCPUs names one that the process may use, twice.
func spareCPUs(t *testing.T) []int32 {
	var mask unix.CPUSet
	if err := unix.SchedGetaffinity(0, &mask); err != nil {
		t.Fatal(err)
	}
	cpu := 0
	for !mask.IsSet(cpu) {
		cpu++
	}
	return []int32{int32(cpu), int32(cpu)}
}

// Of three streams on three threads, two move while nobody calls Work.
func TestSpareCPUsCarryStreams(t *testing.T) {
	for _, mode := range []string{"tcp", "shm"} {
		test := Test{Kernel: results.Unidirectional, Bytes: 100_000, Messages: 1, Buffers: 2, Check: true, Streams: 3,
			Bundled: true, Cap: time.Second}
		var bundles [2]*Bundle
		var offers [2][][][]byte
		for rank, link := range twoRanks(t, mode, test) {
			end := End{Link: link, Peer: 1 - rank, Sends: rank == 0, Streams: test.Streams}
			bundles[rank] = NewBundle([]End{end}, spareCPUs(t))
			offers[rank] = bundles[rank].Offer(1, test.Bytes)
		}
		both(func(rank int) { bundles[rank].Connect(offers[1-rank]) })
		both(func(rank int) { bundles[rank].Start(test) })
		receiver := bundles[1]
		moved := func(stream int) bool { return receiver.pump.Bytes(stream) > 10*test.Bytes }
		for end := time.Now().Add(time.Minute); !moved(1) || !moved(2); time.Sleep(time.Millisecond) {
			if time.Now().After(end) {
				t.Fatalf("%s: the other threads moved nothing: %v", mode, receiver.firstFailure())
			}
		}
		if moved(0) {
			t.Errorf("%s: the main thread's stream moved without it", mode)
		}
		both(func(rank int) {
			if !bundles[rank].Finish(time.Minute) {
				t.Errorf("%s, rank %d: %v", mode, rank, bundles[rank].firstFailure())
			}
		})
		if damage, err := receiver.Verify(test); damage != "" || err != nil {
			t.Errorf("%s: %s %v", mode, damage, err)
		}
		both(func(rank int) { bundles[rank].Disconnect(true) })
	}
}

func TestBothCellsOverStreamsOnSeveralThreads(t *testing.T) {
	for _, kernel := range []results.Kernel{results.Unidirectional, results.Bidirectional} {
		test := Test{Kernel: kernel, Bytes: 70_000, Messages: 9, Warmup: 1, Buffers: 2, Check: true, Streams: 4,
			Cap: time.Second}
		var streams [2]*Streams
		var offers [2][]byte
		for rank, link := range twoRanks(t, "tcp", test) {
			streams[rank] = link.Streams(test, rank, 1-rank, spareCPUs(t))
			offers[rank], _, _ = streams[rank].Offer(1, 1-rank, rank == 0, test.Bytes)
		}
		both(func(rank int) {
			failure := streams[rank].Connect(offers[1-rank])
			for leader := 0; leader < 2 && failure == nil; leader++ {
				cell, damage := results.Cell{Mean: 1}, ""
				if rank == leader {
					cell, damage, failure = streams[rank].Lead(test)
				} else {
					damage, failure = streams[rank].Follow(test)
				}
				if damage != "" || !(cell.Mean > 0) {
					t.Errorf("%s, rank %d: %+v %s", kernel, rank, cell, damage)
				}
			}
			if failure != nil {
				t.Errorf("%s, rank %d: %v", kernel, rank, failure)
			}
		})
		both(func(rank int) { streams[rank].Disconnect(true) })
	}
}
