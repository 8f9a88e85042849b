package container

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pattern(rank, length int) []byte {
	data := make([]byte, length)
	for k := range data {
		data[k] = byte((37*rank + k) % 251)
	}
	return data
}

func wantStreams(t *testing.T, path string, lengths []int) {
	t.Helper()
	r := must(Open(path))
	defer r.Close()
	if r.Damage != nil || r.Tasks() != len(lengths) {
		t.Fatalf("%s: %d tasks, damage %v", path, r.Tasks(), r.Damage)
	}
	var window Window
	for rank, length := range lengths {
		s := r.Stream(rank)
		for _, start := range []int64{0, s.Length / 3} {
			got := make([]byte, s.Length-start)
			if err := window.Read(s, got, start); err != nil || !bytes.Equal(got, pattern(rank, length)[start:]) {
				t.Errorf("%s: rank %d from %d: %d of %d bytes, error %v", path, rank, start, s.Length, length, err)
			}
		}
	}
}

func TestReadsWhatSIONlibWrote(t *testing.T) {
	for _, name := range []string{"collective", "flag-bigdata", "multi2", "multi2-interleaved", "par-b1", "par-b512", "par-b4096", "ser-b512"} {
		var want struct{ Tasks []struct{ Bytes int } }
		if err := json.Unmarshal(must(os.ReadFile("testdata/"+name+".json")), &want); err != nil {
			t.Fatal(err)
		}
		var lengths []int
		for _, task := range want.Tasks {
			lengths = append(lengths, task.Bytes)
		}
		wantStreams(t, "testdata/"+name+".sion", lengths)
	}
}

func TestUnclosedIsDamage(t *testing.T) {
	for _, name := range []string{"unclosed", "unclosed-ser"} {
		r := must(Open("testdata/" + name + ".sion"))
		if !errors.Is(r.Damage, ErrUnclosed) {
			t.Errorf("%s: damage is %v", name, r.Damage)
		}
		r.Close()
	}
}

func TestRefusals(t *testing.T) {
	write := func(data []byte) string {
		path := filepath.Join(t.TempDir(), "x.sion")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	withTasks := func(tasks uint32) string {
		data := must(os.ReadFile("testdata/par-b1.sion"))
		binary.LittleEndian.PutUint32(data[24:], tasks)
		return write(data)
	}
	for path, want := range map[string]string{
		"testdata/keyval.sion":                           "offset 36: key-value mode 51",
		"testdata/multi2.sion.000001":                    "offset 32: this is part 1",
		write(must(os.ReadFile("testdata/multi2.sion"))): "x.sion.000001: no such file",
		write(nil):              "offset 0: not a SION file",
		withTasks(MaxTasks + 1): "offset 24: the file claims 4194305 tasks",
		withTasks(MaxTasks):     "ends within the header",
	} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

// The test swaps the bytes of a real file: no big-endian machine wrote it.
func TestBigEndianContainer(t *testing.T) {
	data := must(os.ReadFile("testdata/par-b512.sion"))
	r := must(Open("testdata/par-b512.sion"))
	defer r.Close()
	var lengths []int
	for rank := range r.Tasks() {
		lengths = append(lengths, int(r.Stream(rank).Length))
	}
	closing := int(closingAt(r.Tasks()))
	trailer := int(binary.LittleEndian.Uint64(data[closing+4:]))
	for _, span := range [][3]int{{8, 36, 4}, {36, 52, 8}, {fixedBytes, closing, 8}, {closing, closing + 4, 4}, {closing + 4, closing + 12, 8}, {trailer, len(data), 8}} {
		for number := range slices.Chunk(data[span[0]:span[1]], span[2]) {
			slices.Reverse(number)
		}
	}
	copy(data[4:], "\x01\x01\x01\x01")
	path := filepath.Join(t.TempDir(), "big.sion")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	wantStreams(t, path, lengths)
}

func TestWrittenStreamsReadBack(t *testing.T) {
	lengths := []int{9000, 0, 512, 1025}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	chunked, packed := must(os.Create(filepath.Join(t.TempDir(), "a"))), must(os.Create(filepath.Join(t.TempDir(), "b")))
	layout, packer := Layout{Block: 512, Capacities: []int64{1024, 512, 512, 512}}, NewPacker(packed, "b", len(lengths))
	check(layout.WriteHeader(chunked))
	var written []int64
	for rank, chunks := range layout.Chunks() {
		data := pattern(rank, lengths[rank])
		if rank > 0 && must(FindSeat(chunked, rank)).Chunks != chunks {
			t.Errorf("rank %d finds another place than the layout gave it", rank)
		}
		check(chunks.Write(chunked, data[:len(data)/2], 0))
		check(chunks.Write(chunked, data[len(data)/2:], int64(len(data)/2)))
		written = append(written, int64(must(packer.Write(data))))
		check(packer.EndStream())
	}
	check(errors.Join(layout.WriteTrailer(chunked, written), packer.Finish(), chunked.Close(), packed.Close()))
	wantStreams(t, chunked.Name(), lengths)
	wantStreams(t, packed.Name(), lengths)
}
