package summary

import (
	"linktest/internal/base/units"
	"linktest/internal/facts/load"
)

// loads prints the figures of a sweep's pattern, streams or tails, if it has any.
func (p printer) loads(index int) error {
	lines, err := load.Lines(p.run, index, units.Style(p.run.Settings.Units))
	for _, line := range lines {
		p.field("  "+line.Label, "%s", line.Text)
	}
	return err
}
