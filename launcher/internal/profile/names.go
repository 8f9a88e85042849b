package profile

import (
	"cmp"
	"fmt"
	"regexp"
	"time"
)

var placeholder = regexp.MustCompile(`(?s)%.?`)

// ExpandName fills in the placeholders of an output name. Outside Slurm the job is "local".
func ExpandName(pattern, job string, now time.Time) (name string, err error) {
	layouts := map[string]string{"%F": time.DateOnly, "%Y": "2006", "%m": "01", "%d": "02", "%H": "15", "%M": "04", "%S": "05", "%%": "%"}
	name = placeholder.ReplaceAllStringFunc(pattern, func(found string) string {
		if found == "%j" {
			return cmp.Or(job, "local")
		}
		if layouts[found] == "" {
			err = fmt.Errorf("%q has the unknown placeholder %s; choose from %%j %%F %%Y %%m %%d %%H %%M %%S, or write %%%% for a per cent sign", pattern, found)
		}
		return now.Format(layouts[found])
	})
	return name, err
}

func output(field *string) value {
	v := path(field)
	set := v.set
	v.set = func(s string) error {
		if _, err := ExpandName(s, "", time.Time{}); err != nil {
			return err
		}
		return set(s)
	}
	return v
}
