package slurmrest

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linktest/launcher/internal/slurm"
)

// description is one component of a job, in the fields of one version. v0.0.38 reads most
// values as sbatch does; the later versions want them taken apart.
type description struct {
	version     int
	fields      map[string]any
	dir, export string
	hint        string
}

// fieldOf names the field of an option, where every version has the same.
func fieldOf(option string) string {
	return cmp.Or(map[string]string{
		"job-name": "name", "constraint": "constraints", "output": "standard_output", "error": "standard_error",
		"ntasks": "tasks", "ntasks-per-node": "tasks_per_node", "time": "time_limit", "time-min": "time_minimum",
		"mem": "memory_per_node", "mem-per-cpu": "memory_per_cpu",
	}[option], strings.ReplaceAll(option, "-", "_"))
}

// set gives the field for v0.0.38 and the one for later versions.
func (d *description) set(oldField string, oldValue any, newField string, newValue any) {
	if d.version == oldestVersion {
		d.fields[oldField] = oldValue
	} else {
		d.fields[newField] = newValue
	}
}

var errValue = errors.New("linktest cannot read this value")

func (d *description) add(o slurm.Option) error {
	field, value := fieldOf(o.Name), o.Value
	if o.IsSwitch() && o.Name != "exclusive" && value != slurm.Switch {
		return errValue
	}
	switch o.Name {
	case "chdir":
		d.dir = value
	case "export":
		d.export = value
	case "ntasks", "ntasks-per-node", "cpus-per-task":
		count, err := strconv.Atoi(value)
		if err != nil || count < 1 {
			return errValue
		}
		d.fields[field] = count
	case "nodelist":
		d.set("nodelist", value, "required_nodes", []string{value})
	case "exclude":
		d.set("exclude_nodes", value, "excluded_nodes", []string{value})
	case "hold":
		d.fields[field] = true
	case "no-kill":
		d.set("no_kill", "set", "kill_on_node_fail", false)
	case "no-requeue":
		delete(d.fields, "requeue")
		d.set("no_requeue", true, "requeue", false)
	case "requeue":
		delete(d.fields, "no_requeue")
		d.fields[field] = true
	case "oversubscribe":
		d.set("exclusive", o.Name, "shared", []string{o.Name})
	case "exclusive":
		switch value {
		case slurm.Switch:
			d.set("exclusive", "exclusive", "shared", []string{"none"})
		case "user", "mcs":
			d.set("exclusive", value, "shared", []string{value})
		default:
			return errValue
		}
	case "time", "time-min":
		limit, err := minutes(value)
		d.set(field, limit.Number, field, limit)
		return err
	case "mem", "mem-per-cpu":
		size, err := mebibytes(value)
		d.set(field, size, field, number{Set: true, Number: size})
		return err
	case "gres":
		d.addResources(o, "tres_per_node", strings.Split(value, ","))
	case "gpus-per-node":
		d.addResources(o, "tres_per_node", gpus(value))
	case "gpus":
		d.addResources(o, "tres_per_job", gpus(value))
	case "gpus-per-task":
		d.addResources(o, "tres_per_task", gpus(value))
	case "wait-all-nodes":
		if value != "0" && value != "1" {
			return errValue
		}
		d.fields[field], _ = strconv.Atoi(value)
	case "hint":
		return d.addHint(value)
	case "mail-type":
		events := strings.Split(strings.ReplaceAll(strings.ToUpper(value), "ALL", "BEGIN,END,FAIL,REQUEUE"), ",")
		if slices.ContainsFunc(events, func(e string) bool { return !slices.Contains([]string{"BEGIN", "END", "FAIL", "REQUEUE"}, e) }) {
			return errValue
		}
		d.set(field, value, field, events)
	case "signal":
		return d.addSignal(value)
	default:
		d.fields[field] = value
	}
	return nil
}

// gpus turns a list such as "a100:2,1" into resources.
func gpus(list string) []string {
	return strings.Split("gpu:"+strings.ReplaceAll(list, ",", ",gpu:"), ",")
}

// addHint does what sbatch does: it asks for one thread of each core, and leaves the binding to the job's steps.
func (d *description) addHint(hint string) error {
	d.hint = strings.ToLower(hint)
	switch d.hint {
	case "nomultithread", "compute_bound", "memory_bound":
		d.fields["threads_per_core"] = 1
	case "multithread":
		delete(d.fields, "threads_per_core")
	default:
		return errValue
	}
	return nil
}

func (d *description) addResources(o slurm.Option, field string, resources []string) {
	prefix := "gres/"
	if d.version == 39 {
		prefix = "gres:"
	}
	list := prefix + strings.Join(resources, ","+prefix)
	if earlier, ok := d.fields[field].(string); ok && field == "tres_per_node" {
		list = earlier + "," + list
	}
	d.set(fieldOf(o.Name), o.Value, field, list)
}

var signalText = regexp.MustCompile(`^(B:)?(?:SIG)?([A-Z0-9]+)(?:@([0-9]{1,5}))?$`)

func (d *description) addSignal(value string) error {
	m := signalText.FindStringSubmatch(strings.ToUpper(value))
	switch {
	case m == nil:
		return errValue
	case d.version == oldestVersion:
		return errors.New("API v0.0.38 has no working field for it; linktest stops before the time limit without it")
	}
	delay, _ := strconv.Atoi(cmp.Or(m[3], "60"))
	d.fields["kill_warning_signal"], d.fields["kill_warning_delay"] = m[2], number{Set: true, Number: delay}
	if m[1] != "" {
		d.fields["kill_warning_flags"] = []string{"BATCH_JOB"}
	}
	return nil
}

var timeText = regexp.MustCompile(`^(?:([0-9]{1,6})-)?([0-9]{1,8})(?::([0-9]{1,6}))?(?::([0-9]{1,6}))?$`)

// minutes reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, and rounds up.
func minutes(text string) (number, error) {
	if slices.Contains([]string{"UNLIMITED", "INFINITE", "-1"}, strings.ToUpper(text)) {
		text = "0"
	}
	m := timeText.FindStringSubmatch(text)
	if m == nil {
		return number{}, errValue
	}
	units := []int{86400, 3600, 60, 1}
	if m[1] == "" && m[4] == "" {
		units = []int{0, 60, 1, 0}
	}
	seconds := 0
	for i, unit := range units {
		n, _ := strconv.Atoi(m[i+1])
		seconds += n * unit
	}
	return number{Set: seconds > 0, Infinite: seconds == 0, Number: (seconds + 59) / 60}, nil
}

var memoryText = regexp.MustCompile(`^([0-9]{1,10})(?:([KMGT])B?)?$`)

func mebibytes(text string) (int, error) {
	m := memoryText.FindStringSubmatch(strings.ToUpper(text))
	if m == nil {
		return 0, errValue
	}
	n, _ := strconv.Atoi(m[1])
	if m[2] == "K" {
		return (n + 1023) / 1024, nil
	}
	return n << (10 * strings.Index("MGT", m[2])), nil
}
