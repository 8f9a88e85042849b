package pdfreport_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"linktest/pdfreport"
	"linktest/results"
	"linktest/tests/harness"
)

func TestInBrowsers(t *testing.T) {
	for name, start := range map[string]func(*testing.T, string) *browser{
		"chromium": startChromium, "firefox": startFirefox,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A browser's helpers may write to the profile while it is removed, which t.TempDir takes for a failure.
			profile := must(os.MkdirTemp("", name)) //nolint:usetesting // see above
			t.Cleanup(func() { os.RemoveAll(profile) })
			browser := start(t, profile)
			for name, try := range map[string]func(*testing.T, *tab){
				"mouse and keys": answersMouseAndKeys, "millions": findsOneCellAmongMillions, "odd runs": showsOddRuns,
				"faults": leadsToTheFault, "spikes": callsNoFaultASpike, "phone and paper": fitsPhoneAndPaper,
				"cable": showsACable, "uplink": showsPartOfAnUplink, "pair": showsAPairAmongSpikes,
				"keyboard": focusFollowsTheView, "history": showsAHistory,
			} {
				t.Run(name, func(t *testing.T) { try(t, browser.newTab(t)) })
			}
		})
	}
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.load(path)
	b.settle()
}

func (b *tab) settle() {
	b.t.Helper()
	harness.Eventually(b.t, "the matrix", func() bool {
		return b.eval(`document.getElementById("matrix")?.getAttribute("aria-busy")`) == "false"
	})
}

// at brings the matrix into sight, and returns the place on the screen that lies at shares of its square.
func (b *tab) at(x, y float64) spot {
	b.t.Helper()
	return b.spotOf(fmt.Sprintf(`{
		canvas.scrollIntoView({block: "nearest"});
		const {left, top} = canvas.getBoundingClientRect();
		return [left + square.margin + %g * square.side, top + square.margin + %g * square.side];
	}`, x, y))
}

// hover points at shares of the square, and checks what the page then says.
func (b *tab) hover(x, y float64, wants ...string) {
	b.t.Helper()
	at := b.at(x, y)
	// A scroll hides the tip, and the page may hear of it late.
	harness.Eventually(b.t, "the tip", func() bool {
		b.act(pointer("mouse", "mouse", moveTo(spot{}), moveTo(at)))
		return b.eval(`$("tip").hidden`) == false
	})
	b.wantText("tip", wants...)
}

// inSight waits until all that a selector finds and that is not hidden lies whole in the window.
func (b *tab) inSight(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`{
		const boxes = [...document.querySelectorAll(%q)].flatMap((element) => [...element.getClientRects()]);
		return boxes.length > 0 && boxes.every((box) =>
			box.top > -1 && box.left > -1 && box.bottom < innerHeight + 1 && box.right < innerWidth + 1);
	}`, selector))
}

// wantText checks that an element shows the wanted texts, and none of those that start with "!".
func (b *tab) wantText(id string, wants ...string) {
	b.t.Helper()
	got := fmt.Sprint(b.eval(fmt.Sprintf(`$(%q).checkVisibility() ? $(%[1]q).textContent : ""`, id)))
	for _, want := range wants {
		if piece, absent := strings.CutPrefix(want, "!"); strings.Contains(got, piece) == absent {
			b.t.Errorf("#%s says %q, want %q", id, got, want)
		}
	}
}

// find types a text into the emptied search field.
func (b *tab) find(text string, wants ...string) {
	b.t.Helper()
	b.eval(`($("search").focus(), $("search").select())`)
	b.eval(fmt.Sprintf(`document.execCommand("insertText", false, %q)`, text))
	b.wantText("matches", wants...)
}

func (b *tab) choose(id string, option int) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`($(%q).selectedIndex = %d, $(%[1]q).dispatchEvent(new Event("change")))`, id, option))
	b.settle()
}

// color returns what the matrix shows at shares of its square.
func (b *tab) color(x, y float64) string {
	b.t.Helper()
	return fmt.Sprint(b.eval(fmt.Sprintf(`{
		const [x, y] = [%g, %g].map((share) => (square.margin + share * square.side) * devicePixelRatio);
		return pen.getImageData(x, y, 1, 1).data.slice(0, 3).join();
	}`, x, y)))
}

func answersMouseAndKeys(t *testing.T, b *tab) {
	const markup = `</script><img src=x onerror="document.title='x'">&amp;`
	_, verdict := troubled(nil)
	verdict.Reason = markup
	run := fabric{
		ranks: 64, perHost: 2, noise: 0.03, sweeps: []results.Sweep{sweepOf("tcp", 1<<20), sweepOf("tcp", 0)},
		host: func(i int) string { return fmt.Sprint("n", i) },
		edit: func(sweep, from int, c *results.Cell) {
			switch {
			case from == 9 && c.To == 40:
				c.Mean, c.StdDev, c.Samples = []float64{1.0 / 1024, 7e-6}[sweep], 1e-9, 37
			case from == 40 && c.To == 9:
				fail(c, results.Corrupt)
			}
		},
	}.run()
	run.Ranks[63].Host = markup
	path := write(t, "small.html", run, pdfreport.Options{Title: markup, Verdict: verdict})
	b.open(path)
	cell := func(i int) float64 { return (float64(i) + 0.5) / 64 }

	for _, id := range []string{"title", "reason"} {
		b.wantText(id, markup)
	}
	b.wantText("findings", "The cable from leaf4:21 to spine2:3 is slow.")
	b.hover(cell(0), cell(63), "from "+markup+".63")
	b.hover(cell(40), cell(9), "from n4.09 (core 1)\nto n20.40 (core 0)\ntime: 976.56 us\nbandwidth: 8.59 Gbit/s\n"+
		"standard deviation: 1 ns\nsamples: 37")
	b.hover(cell(9), cell(40), "failed: corrupt data")
	b.hover(cell(3), cell(3), "not tested")

	slowest := b.color(cell(40), cell(9))
	b.choose("metric", 2)
	if steadiest := b.color(cell(40), cell(9)); slowest != "252,231,38" || steadiest != "69,1,84" {
		t.Errorf("the slowest cell is %s, and as the steadiest %s; want the two ends of viridis", slowest, steadiest)
	}
	b.choose("metric", 1)
	b.choose("sweep", 1)
	b.hover(cell(40), cell(9), "time: 7 us\nstandard deviation")
	if got := b.eval(`$("metric").value`); got != "time" {
		t.Errorf("empty messages are shown by %v", got)
	}
	b.choose("sweep", 0)

	// Zooming in fourfold on the top left corner leaves 16 ranks a side, and a drag moves them by 8.
	b.withControl(func() { b.wheel(b.at(0.002, 0.002), -600) })
	b.await("view.span === 16")
	b.hover(cell(42), cell(10), "from n1.02 ", "to n5.10 ")
	b.act(stroke("mouse", "mouse", b.at(0.75, 0.5), b.at(0.25, 0.5)))
	b.hover(cell(42), cell(10), "from n1.02 ", "to n9.18 ")

	// The wheel alone scrolls the page.
	middle := b.at(0.5, 0.5)
	b.eval(`window.before = scrollY`)
	b.wheel(middle, 100)
	b.await("scrollY > before && view.span === 16")

	// The keys walk from the corner of the view, and take it along.
	b.press(downKey + downKey + rightKey)
	b.wantText("cell", "from n1.02 ", "to n5.10 ", "time: ")
	b.press(endKey)
	b.wantText("cell", "from n1.02 ", "to "+markup+".63")
	b.await("view.left === 48")

	b.eval(`$("search").focus()`)
	b.press("N")
	b.wantText("matches", "33 hosts")
	b.press("20")
	b.wantText("matches", "1 host")
	b.press(enterKey)
	b.hover(0.49, 0.51, "from n20.41", "to n20.40")
}

func findsOneCellAmongMillions(t *testing.T, b *tab) {
	run := fabric{ranks: 4096, perHost: 4, noise: 0.03, edit: slowPair(3000, 1234)}.run()
	path := write(t, "large.html", run, pdfreport.Options{Domain: "example.org"})
	b.open(path)
	x, y := 1236.0/4096, 3004.0/4096
	if bad, good := b.color(x, y), b.color(y, x); !strings.HasPrefix(bad, "252,231,") || bad == good {
		t.Errorf("the slow cell shows as %s, and its mirror image as %s", bad, good)
	}
	b.hover(x, y, "from node751.3000", "to node309.1234")
	t.Logf("a frame takes %.1f ms", b.eval(`((start) => {
		for (let i = 0; i < 60; i++) { zoom(1.1); draw(); pen.getImageData(0, 0, 1, 1); }
		return (performance.now() - start) / 60;
	})(performance.now())`))
	b.click("#worst")
	b.wantText("cell", "from node751.3000", "to node309.1234")
}

func showsOddRuns(t *testing.T, b *tab) {
	for _, e := range examples() {
		want, odd := map[string]string{"two": "bandwidth: ", "all-failed": "failed: unreachable", "unknowns": "time: ",
			"scaling": "time: 3.906"}[e.name]
		if !odd {
			continue
		}
		var opt pdfreport.Options
		run := e.make(&opt)
		path := write(t, e.name+".html", run, opt)
		b.open(path)
		b.hover(0.9, 0.1, want)
		if scaled := b.eval(`$("scale").checkVisibility()`); scaled == (e.name == "all-failed") {
			t.Errorf("%s: whether a scale shows: %v", e.name, scaled)
		}
	}
}
