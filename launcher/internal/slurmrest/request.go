package slurmrest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
)

// requestBody returns the JSON that submits a job. slurmrestd ignores #SBATCH lines, so each becomes a field.
func requestBody(b slurm.Batch, version int, token Token) ([]byte, error) {
	directives, err := slurm.ParseDirectives(b.Script)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var jobs []map[string]any
	env := map[string]string{}
	for i, words := range directives.Components {
		if i < len(b.Options) {
			words = slices.Concat(words, b.Options[i])
		}
		options, err := slurm.ParseOptions(words, true)
		if err != nil {
			return nil, exit.Usagef("cannot translate the options of sbatch for slurmrestd: %w; leave it out, or submit without --rest", err)
		}
		d := description{version: version, fields: map[string]any{"standard_output": "slurm-%j.out"}}
		for _, option := range options {
			if err := d.add(option); err != nil {
				return nil, exit.Usagef("cannot translate %s for slurmrestd: %w", option, err)
			}
		}
		if !filepath.IsAbs(d.dir) {
			d.dir = filepath.Join(dir, d.dir)
		}
		d.fields["current_working_directory"] = d.dir
		maps.Copy(env, environment(d.export, token))
		if d.hint != "" {
			env["SLURM_HINT"] = d.hint
		}
		// As with sbatch, the environment tells the job which task counts were asked for.
		for field, name := range map[string]string{"tasks": "SLURM_NTASKS", "tasks_per_node": "SLURM_NTASKS_PER_NODE"} {
			if len(directives.Components) > 1 {
				name += fmt.Sprint("_HET_GROUP_", i)
			}
			if count, ok := d.fields[field]; ok {
				env[name] = fmt.Sprint(count)
			}
		}
		jobs = append(jobs, d.fields)
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	for _, job := range jobs {
		job["environment"] = list
		if version == oldestVersion {
			job["environment"] = env
		}
	}
	body := map[string]any{"job": jobs[0]}
	if len(jobs) > 1 {
		body = map[string]any{"jobs": jobs}
	}
	if version <= 40 {
		body["script"] = b.Script
	} else {
		jobs[0]["script"] = b.Script
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(body)
	return text.Bytes(), err
}

// usual matches the variables that find programs and libraries, and that tune a fabric.
var usual = regexp.MustCompile(`^(LD_LIBRARY_PATH|HOME|USER|LANG|TZ|SLURM_CONF|SLURM_MPI_TYPE|(LINKTEST|UCX|FI|OMPI_MCA|PMIX_MCA|MPICH|I_MPI|PSM2)_.*)$`)

// environment returns the job's variables for a value of --export. Without one, only the
// usual variables cross the network. No value lets the token through.
func environment(export string, token Token) map[string]string {
	env := map[string]string{}
	asked := strings.Split(export, ",")
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		all := strings.EqualFold(asked[0], "ALL") && !strings.HasPrefix(name, "SLURM_")
		if all || name == "PATH" || slices.Contains(asked, name) || usual.MatchString(name) && !strings.EqualFold(export, "NONE") {
			env[name] = value
		}
	}
	for _, variable := range asked {
		if name, value, assigns := strings.Cut(variable, "="); assigns {
			env[name] = value
		}
	}
	maps.DeleteFunc(env, func(name, value string) bool { return name == "SLURM_JWT" || token.in(value) })
	if env["PATH"] == "" {
		env["PATH"] = "/usr/local/bin:/usr/bin:/bin" // a job without any variable is refused
	}
	return env
}
