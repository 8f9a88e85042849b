package pdfreport_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/internal/facts/timeline"
	"linktest/pdfreport"
)

// fullCells returns the cells between ranks that the canvas shows in their full colour. Viridis has a dark channel
// throughout, which a pale cell lacks. It looks beside their middle, where a retest has its mark.
func (b *tab) fullCells() (cells [][2]int) {
	b.t.Helper()
	text := b.eval(`{
		const cells = [];
		const {data, width} = pen.getImageData(0, 0, canvas.width, canvas.height);
		const pixel = (at) => Math.floor((square.margin + (at + 0.25) * blockSize()) * devicePixelRatio);
		for (let row = 0; row < sweep.Side; row++) {
			for (let column = 0; column < sweep.Side; column++) {
				const at = 4 * (pixel(row) * width + pixel(column));
				if (Math.min(...data.slice(at, at + 3)) < 170) cells.push([row, column]);
			}
		}
		return JSON.stringify(cells);
	}`)
	if err := json.Unmarshal([]byte(text.(string)), &cells); err != nil {
		b.t.Fatal(err)
	}
	return cells
}

// wantCableMarked checks that the marked cells are those of the slow cable, but for the four that the slow host has.
func (b *tab) wantCableMarked() {
	b.t.Helper()
	b.eval(`(sweep.retests.clear(), redraw())`) // their marks are larger than these cells
	cells := b.fullCells()
	for _, cell := range cells {
		if !overCable(cell[0], cell[1]) {
			b.t.Fatalf("the cell %v is marked, and does not cross the cable", cell)
		}
	}
	if len(cells) != 596 {
		b.t.Errorf("%d cells are marked", len(cells))
	}
}

func showsACable(t *testing.T, b *tab) {
	run, opt := hostAndCable(fatTree(), sweepOf("tcp", 4<<20), sweepOf("ucp", 1<<20))
	path := write(t, "cable.html", run, opt)
	b.open(path)
	b.picture("cable", "document")
	b.await(`sweep.index === 1 && document.querySelectorAll("article").length === 2`)
	b.wantText("finding-1", "The cable leaf2:19 - spine3:2: ", "(2.0 times slower)", "slows 298 of the 300 connections")
	b.wantText("finding-2", "n42: ", "(3.0 times slower)", "plugged into leaf3:10.")
	b.wantText("part-0", "9,120 of 9,120 cells", "Minimum time", "Gbit/s", "!connections", "!iB/s")
	b.wantCopy("#finding-1 dd:nth-of-type(1) button", "leaf2,spine3")
	b.wantCopy("#finding-1 dd:nth-of-type(2) button", "leaf2:19,spine3:2")

	const extent = "298 connections in 596 cells"
	b.click("#finding-1 a")
	b.await("finding === 1")
	b.wantText("chosen", extent)
	b.picture("cable-chosen", "viewport")
	b.wantCableMarked()
	headline := opt.Verdict.Findings[0].Summary
	for _, text := range []string{"spine3:2", "leaf2:19,spine3:2", "spine3:2 - leaf2:19", "The cable leaf2:19 - spine3:2",
		headline} {
		b.find(text, extent, "!not ")
		b.wantCableMarked()
	}
	b.find("leaf3:10.", "1 host", "!not ")
	b.await(`String(marked.Runs) === "41,42"`)
}

func showsPartOfAnUplink(t *testing.T, b *tab) {
	known := fatTree()
	known.Routes = nil
	run, opt := hostAndCable(known)
	b.open(write(t, "part.html", run, opt) + "#finding=1")
	b.wantText("chosen", "Part of the uplink of leaf2", "298 connections")
	b.wantCableMarked()

	// A whole uplink has all cells that leave its leaf.
	opt.Verdict.Findings[0].Connections = nil
	b.open(write(t, "whole.html", run, opt) + "#finding=1")
	b.eval(`(sweep.retests.clear(), redraw())`)
	if got, want := len(b.fullCells()), 2*perLeaf*(leaves-1)*perLeaf; got != want {
		t.Errorf("%d cells are marked, want %d", got, want)
	}
}

func showsAPairAmongSpikes(t *testing.T, b *tab) {
	run, opt := hostAndPair()
	b.open(write(t, "pair.html", run, opt))
	// marks lists the places, in tenths of a side, at which the canvas has other than pale pixels.
	const marks = `{
		const {data} = pen.getImageData(square.margin + 3, square.margin + 3, square.side - 6, square.side - 6);
		const squares = new Set();
		for (let i = 0; i < data.length / 4; i++) {
			const place = [i / (square.side - 6), i % (square.side - 6)];
			const name = place.map((at) => Math.round(((at + 3) / square.side) * 10)).join();
			if (Math.min(...data.slice(4 * i, 4 * i + 3)) < 170) squares.add(name);
		}
		return [...squares].sort().join(" ");
	}`
	b.click("#finding-2 a")
	b.await("finding === 2")
	b.picture("pair", "viewport")
	if got := b.eval(marks); got != "1,9 9,1" {
		t.Errorf("these places stand out: %v", got)
	}
	const retested = "retested alone, median of 6: "
	b.wantText("chosen", "n0101 and n0901", "1 connection in 2 cells")
	b.wantText("cell", "from n0101", "to n0901", retested, "Retests did not clear it.")
	b.inSight("#cell")
	b.hover(100.5/1024, 900.5/1024, "from n0901", retested, "Retests did not clear it.")
}

func focusFollowsTheView(t *testing.T, b *tab) {
	b.open(troubledPage(t, "keys.html", nil))
	for range 2 { // the second time the page has that address already
		b.eval(`document.querySelector("#finding-1 a").focus()`)
		b.press(enterKey)
		b.await(`finding === 1 && document.activeElement === canvas`)
		b.inSight("#matrix")
	}
	b.press(downKey)
	b.wantText("cell", "from node001")
	b.eval(`$("reset").focus()`)
	b.press(tabKey + enterKey)
	b.await(`finding === 0 && document.activeElement === canvas`)
	b.inSight("#matrix")

	// A view that is about to be saved does not overwrite the link that was just followed.
	b.await(`saveTimer === 0`)
	b.eval(`{
		const later = setTimeout;
		let save;
		window.setTimeout = (call) => ((save = call), 0);
		zoom(2);
		window.setTimeout = later;
		location.hash = "finding=2";
		save();
	}`)
	b.await(`finding === 2`)

	// A view that was made after a visit to another section leads to the matrix too.
	b.click(`nav a[href="#part-1"]`)
	b.click("#closer")
	b.await(`location.hash.includes("view=")`)
	address := strings.TrimPrefix(fmt.Sprint(b.eval("location.href")), "file://")
	b = b.newTab(t)
	b.open(address)
	b.inSight("#matrix")
}

func showsAHistory(t *testing.T, b *tab) {
	const nights, bad = 30, 3
	course := strings.Repeat(string(timeline.Sound), nights-bad) + strings.Repeat(string(timeline.Faulty), bad)
	plot := &timeline.Plot{Test: "tcp, 1 MiB", MessageBytes: 1 << 20}
	h := timeline.History{Changes: []timeline.Change{
		{ID: "host:n12", State: timeline.Persists, Summary: "n12 is slow", Course: course, Plot: plot},
		{ID: "cable:leaf2:19,spine3:2", State: timeline.Persists, Summary: "The cable is slow", Course: course},
	}}
	for night, mark := range []byte(course) {
		run := timeline.Run{File: fmt.Sprintf("results/night-%02d.sion", night), Job: "48151", Hosts: 96,
			Started: time.Date(2026, 3, 1+night, 2, 0, 0, 0, time.UTC), Verdict: string(diagnose.Healthy)}
		seconds := 1e-4
		if mark == timeline.Faulty {
			run.Verdict, run.Reason, seconds = string(diagnose.Faulty), "n12: 28 Gbit/s, other nodes 84 Gbit/s.", 3e-4
		}
		h.Runs, plot.Seconds = append(h.Runs, run), append(plot.Seconds, &seconds)
	}
	path := filepath.Join(cmp.Or(*keep, t.TempDir()), "history.html")
	for _, path := range []string{path, strings.TrimSuffix(path, "html") + "pdf"} {
		if err := pdfreport.WriteHistory(path, must(json.Marshal(h))); err != nil {
			t.Fatal(err)
		}
	}
	b.load(path)
	const strips = `[...document.querySelector("figure").children].find((svg) => svg.checkVisibility())`
	for _, width := range []int{1100, 375} {
		b.resize(width, 667)
		b.picture(fmt.Sprint("history", width), "document")
		b.await(nothingBeside)
		b.inSight(`#part-0 figure [fill="#c4161c"]`)
		b.await(strips + `.querySelector("text").getBoundingClientRect().height >= 10`)
		b.await(fmt.Sprintf(`%s.querySelectorAll('[stroke="#ffffff"]').length === %d`, strips, 3*(nights-1)))
		text := fmt.Sprint(b.eval(strips + ".textContent"))
		if !strings.Contains(text, "\nn12\n") || !strings.Contains(text, "cable leaf2:19 - spine3:2") ||
			!strings.Contains(text, "healthy") || strings.Count(text, "2026-03-") != nights {
			t.Errorf("at %d pixels the strips say %q", width, text)
		}
	}
	if text := contents(t, path); strings.Contains(text, "sound") || strings.Contains(text, "host:") {
		t.Error("the history has other words than the verdict")
	}
}
