package pdfreport_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/results"
	"linktest/tests/harness"
)

// troubledPage writes the troubled run with a small sweep before it, a spike, and the port of the slow host.
func troubledPage(t *testing.T, name string, host func(int) string) string {
	t.Helper()
	run, verdict := troubled(host)
	cells := run.Cells
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		dst, err := cells(dst, 0, from)
		if from == 30 {
			dst[0].Mean *= 2
		}
		return dst, err
	}
	retest(run, 0.5, [2]int{30, 0})
	run.Sweeps = []results.Sweep{sweepOf("tcp", 8), run.Sweeps[0]}
	for i := range verdict.Findings {
		verdict.Findings[i].Sweep = 1
	}
	slow := &verdict.Findings[0]
	slow.Cause, slow.Confidence = diagnose.CauseRate, new(0.9)
	verdict.Findings[1].ID, verdict.Findings[1].Switches = "cable:leaf4:21,spine2:3", []string{"leaf4", "spine2"}
	verdict.Plugs = []diagnose.Plug{{Host: slow.Hosts[0], Switch: "leaf1", SwitchPort: 6}}
	for rank := range run.Ranks {
		run.Ranks[rank].Node = fmt.Sprintf("n%02d", rank/2+1)
	}
	return write(t, name, run, pdfreport.Options{Verdict: verdict, Sweep: new(0)})
}

// wantCopy presses a button, and pastes what it copied into the search field. Then it empties that.
func (b *tab) wantCopy(button, want string) {
	b.t.Helper()
	b.click(button)
	b.await(`document.activeElement.textContent === "Copied"`)
	b.click("#search")
	b.withControl(func() { b.press("v") })
	b.await(fmt.Sprintf(`$("search").value === %q`, want))
	b.eval(`mark(0, "")`)
}

func of64(position int) float64 { return (float64(position) + 0.5) / 64 }

func leadsToTheFault(t *testing.T, b *tab) {
	path := troubledPage(t, "troubled.html", nil)
	b.open(path)
	b.wantText("title", "juniper, job 48151, 2026-03-14")
	b.wantText("finding-1", "cause: rate; 90% sure; confirmed by retests", "Drain it")
	b.wantText("finding-2", "Could also be", "port 3 of spine2")
	b.wantText("loading", "!Loading")
	b.wantCopy("#culprits button", "n[03,06,21]")

	sound, slow := b.color(of64(20), of64(0)), b.color(of64(20), of64(10))
	b.click("#finding-1 a")
	b.await(`sweep.index === 1 && finding === 1`)
	if now := b.color(of64(20), of64(0)); now == sound || b.color(of64(20), of64(10)) != slow {
		t.Errorf("a sound cell went from %s to %s, and only a fault's should keep its colour", sound, now)
	}
	const redOnTopology = `[...$("topology").querySelectorAll("[stroke='#c4161c'], text[fill='#c4161c']")]
		.map((element) => element.textContent || "link").join()`
	b.await(redOnTopology + ` === "node006"`)
	b.hover(of64(33), of64(10), "retested alone: 2", "Retests did not clear it.", "Fault 1: node006")
	b.hover(of64(0), of64(30), "retested alone: ", "A spike: the retest cleared it.", "!Fault")
	b.click("#finding-2 a")
	b.await(redOnTopology + ` === "link"`)
	b.hover(of64(50), of64(2), "Fault 2: The cable")
	b.click("#unmark")
	b.await(redOnTopology + `.split(",").length > 3`)
	const diamond = "196,22,28"
	if slow, spike := b.color(of64(33), of64(10)), b.color(of64(0), of64(30)); slow != diamond || spike == diamond {
		t.Errorf("a cell that stayed slow is marked in %s, and a spike in %s", slow, spike)
	}

	for text, want := range map[string]string{
		"node[001-004,010]":                "5 hosts",
		"node[001-004].example.org,n[7-9]": "4 hosts; not found: n[7-9]",
		"n[07-09] NODE032.example.org":     "4 hosts",
		"node[000-999999999999]":           "32 hosts",
		"n06.elsewhere.org":                "1 host",
		"leaf2":                            "8 hosts",
		"leaf[1-2]":                        "16 hosts",
		"spine1":                           "32 hosts",
		"leaf1:6":                          "1 host",
		"leaf4:21":                         "2 connections in 4 cells",
		"leaf2:1":                          "8 hosts; the cells of leaf2:1 are not known",
		"n06:mlx5_0:1":                     "1 host",
		"constructor [":                    "not found: constructor, [",
	} {
		b.find(text, want)
	}
	b.find("node006.example.org.11 n17.33", "2 ranks")
	b.press(enterKey)
	b.wantText("cell", "from node006.example.org.11 ", "to node017.example.org.33 ")
	b.await(`covers(marked, 33, 11) && !covers(marked, 10, 33)`)
	b.find("node006 to node017.example.org", "2 hosts")
	b.press(enterKey)
	b.wantText("cell", "from node006", "to node017")

	// A reload, and the same address in a new page, keep all of the view.
	b.choose("metric", 1)
	b.click("#closer")
	const state = `JSON.stringify([sweep.index, metric.name, $("search").value, $("cell").textContent,
		Object.values(view).map(Math.round)])`
	before := b.eval(state)
	b.await(`location.hash.slice(1) === addressOfView()`)
	address := fmt.Sprint(b.eval("location.hash"))
	for _, load := range []func(){
		func() { b.call("browsingContext.reload", params{"context": b.context, "wait": "complete"}) },
		func() { b = b.newTab(t); b.open(path + address); b.inSight("#matrix") },
	} {
		load()
		b.await(`document.getElementById("cell")?.textContent.length > 0`)
		if after := b.eval(state); after != before || !strings.Contains(address, "show=bandwidth") {
			t.Errorf("%s led from %v to %v", address, before, after)
		}
	}
	b.open(path + "#sweep=99&show=constructor&finding=-1&view=a_b&cell=1e9_-5")
	b.await(`sweep.index === 0 && metric.name === "time" && cursor.row === 63 && cursor.column === 0`)
}

// Half of this real run's cells cross a slow uplink. Alone they are faster, but still slow.
func callsNoFaultASpike(t *testing.T, b *tab) {
	run, opt := judged(t, cases+"slow-uplink.sion")
	path := write(t, "uplink.html", run, opt)
	b.open(path)
	b.hover(5.5/8, 1.5/8, "retested alone: 27.8 ms", "Retests did not clear it.", "Fault 1: ")
}

// nothingBeside holds if neither the page nor any part of it scrolls sideways.
const nothingBeside = `[...document.querySelectorAll("html, figure, .wide")].every((e) => e.scrollWidth <= e.clientWidth)`

func fitsPhoneAndPaper(t *testing.T, b *tab) {
	b.resize(375, 667)
	path := troubledPage(t, "phone.html", func(i int) string {
		return fmt.Sprintf("hall%d-accelerated-compute-partition-%02d-of-the-%s-wing", i/16, i%8,
			[]string{"east", "west"}[i/8%2])
	})
	b.open(path)
	b.await(nothingBeside + ` && square.side > 220`)
	b.await(`new Set(hostLabels).size === 32 && hostLabels.every((label) => label.length <= 12)`)
	b.act(stroke("touch", "finger", b.at(of64(40), of64(20))))
	b.wantText("cell", "-02-of-the-west-wing.20", "-04-of-the-east-wing.40")
	b.inSight("#cell, #matrix")
	b.picture("phone", "viewport")
	b.act(stroke("touch", "finger", b.at(0.4, 0.5), b.at(0.3, 0.5), b.at(0.1, 0.5)),
		stroke("touch", "thumb", b.at(0.6, 0.5), b.at(0.7, 0.5), b.at(0.9, 0.5)))
	b.await(`Math.abs(view.span - 16) < 1 && Math.abs(view.left - 24) < 1`)
	b.act(stroke("touch", "finger", b.at(0.5, 0.8), b.at(0.5, 0.3)))
	b.await(`Math.abs(view.top - 32) < 1`)

	harness.Need(t, "pdftotext")
	b.resize(1100, 800)
	b.await(`square.side > 400`)
	b.eval(`document.querySelector("details").open = false`)
	for name, inches := range map[string][2]float64{"a4": {8.27, 11.69}, "letter": {8.5, 11}} {
		pdf := strings.TrimSuffix(path, ".html") + "-" + b.name + "-" + name + ".pdf"
		b.save(pdf, b.call("browsingContext.print",
			params{"context": b.context, "page": params{"width": 2.54 * inches[0], "height": 2.54 * inches[1]}}))
		checkLayout(t, pdf, 72*inches[0], 72*inches[1])
		text := harness.Run(t, ".", "pdftotext", pdf, "-").Want(t, 0).Stdout
		if !strings.Contains(text, "Drain it") || !strings.Contains(text, "Placement") ||
			strings.Contains(text, "Worst cell") {
			t.Errorf("on %s:\n%s", name, text)
		}
	}
}

func TestHTMLIsTextBeforeItsScriptRuns(t *testing.T) {
	text, _, _ := strings.Cut(contents(t, troubledPage(t, "text.html", nil)), "<script")
	for _, want := range []string{
		"Three faults were found.", "<code>n[03,06,21]</code>", "Loading the matrix",
		"<dt>Number of tasks</dt><dd>64</dd>", ">timeout</td>", ">spine2</text>",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestHTMLIsUTF8WhateverTheNames(t *testing.T) {
	run := fabric{ranks: 2, host: func(i int) string { return fmt.Sprint("n\xff", i) }}.run()
	text := contents(t, write(t, "bytes.html", run, pdfreport.Options{Title: "Gr\xf6\xdfe"}))
	if !utf8.ValidString(text) || !strings.Contains(text, "<title>Gr\ufffd\ufffde</title>") {
		t.Errorf("the page starts:\n%.400q", text)
	}
}

func TestHTMLMemoryFollowsTheData(t *testing.T) {
	const sweeps, limit = 500, 32 << 20
	f := fabric{ranks: 2, noise: 0.1}
	for i := range sweeps {
		f.sweeps = append(f.sweeps, sweepOf("tcp", int64(i)))
	}
	run := f.run()
	cells, held := run.Cells, uint64(0)
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		if sweep == sweeps-1 && from == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			held = max(held, stats.HeapAlloc)
		}
		return cells(dst, sweep, from)
	}
	write(t, "sweeps.html", run, pdfreport.Options{})
	if held == 0 || held > limit {
		t.Errorf("%d MiB were held at the last sweep", held>>20)
	}
}
