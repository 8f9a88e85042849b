package pdfreport_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"linktest/pdfreport"
	"linktest/results"
)

func TestRenderWritesWhatAFileGets(t *testing.T) {
	run := fabric{ranks: 3}.run()
	for _, format := range []string{"html", "SVG", "png"} {
		var out bytes.Buffer
		if err := pdfreport.Render(&out, format, run, pdfreport.Options{}); err != nil {
			t.Fatal(err)
		}
		if out.String() != contents(t, write(t, "r."+format, run, pdfreport.Options{})) {
			t.Errorf("the stream and the file differ in %s", format)
		}
	}
}

func TestErrorsCanBeTestedFor(t *testing.T) {
	run := fabric{ranks: 2}.run()
	reader, closed := io.Pipe()
	reader.Close()
	kinds := []error{pdfreport.ErrFormat, pdfreport.ErrOptions, pdfreport.ErrEmpty, io.ErrClosedPipe}
	for _, c := range []struct{ got, want error }{
		{pdfreport.Render(io.Discard, "doc", run, pdfreport.Options{}), pdfreport.ErrFormat},
		{pdfreport.CheckFormat("r.doc"), pdfreport.ErrFormat},
		{pdfreport.Render(io.Discard, "pdf", run, pdfreport.Options{Bins: -1}), pdfreport.ErrOptions},
		{pdfreport.Render(io.Discard, "pdf", run, pdfreport.Options{Sweep: new(3)}), pdfreport.ErrOptions},
		{pdfreport.Render(io.Discard, "pdf", run, pdfreport.Options{Pages: []string{"ring"}}), pdfreport.ErrEmpty},
		{pdfreport.Render(io.Discard, "pdf", new(results.Run), pdfreport.Options{}), pdfreport.ErrEmpty},
		{pdfreport.Render(closed, "pdf", run, pdfreport.Options{}), io.ErrClosedPipe},
		{pdfreport.Render(closed, "html", run, pdfreport.Options{}), io.ErrClosedPipe},
	} {
		for _, kind := range kinds {
			if errors.Is(c.got, kind) != errors.Is(c.want, kind) {
				t.Errorf("got %v, want just %v", c.got, c.want)
			}
		}
	}
}
