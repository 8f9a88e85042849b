package pdfreport

import (
	"encoding/json"
	"fmt"
	"io"

	"linktest/internal/base/exit"
	"linktest/internal/base/version"
	"linktest/internal/facts/timeline"
	"linktest/pdfreport/internal/browser"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/sheet"
)

// WriteHistory draws what `linktest history --json` prints into one file, as [Write] draws a run.
func WriteHistory(path string, data []byte) error {
	f, err := formatOf(path)
	if err != nil {
		return err
	}
	h := new(timeline.History)
	if err := json.Unmarshal(data, h); err != nil {
		return exit.Usagef("not a history: %w", err)
	}
	if !h.Consistent() {
		return exit.Usagef("not a history: it has no runs, or a course that is not as long as its list of runs")
	}
	err = replace(path, func(w io.Writer) error {
		if f.write == nil {
			return browser.WriteChapters(w, pages.HistoryTitle, pages.HistoryChapters(h))
		}
		return f.write(sheet.Document{Title: pages.HistoryTitle, Creator: "linktest " + version.Number,
			Pages: pages.DrawHistory(h), DPI: defaultDPI}, w)
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
