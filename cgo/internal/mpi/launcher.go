package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
)

// launcher is an mpirun, or one of its daemons. Either field is empty if unknown.
type launcher struct {
	path   string // with symbolic links followed
	family family
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isSet(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

// recognize tells a launcher's family without running it. A name that both families
// use is judged by the programs beside it.
func recognize(program string) launcher {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return launcher{}
	}
	switch folder, name := filepath.Split(path); name {
	case "orterun", "orted", "prte", "prterun", "prted":
		return launcher{path, openMPI}
	case "mpiexec.hydra", "hydra_pmi_proxy":
		return launcher{path, mpich}
	case "mpirun", "mpiexec":
		if exists(folder + "ompi_info") {
			return launcher{path, openMPI}
		}
		if exists(folder + "mpiexec.hydra") {
			return launcher{path, mpich}
		}
	}
	return launcher{}
}

// ownLauncher returns the launcher that started this process, or else the one that the user would get.
func ownLauncher() launcher {
	var required family
	switch {
	case isSet("OMPI_COMM_WORLD_SIZE"):
		required = openMPI
	case isSet("PMI_RANK", "PMI_FD", "PMI_PORT"):
		required = mpich
	}
	for _, program := range []string{fmt.Sprintf("/proc/%d/exe", os.Getppid()), "mpirun"} {
		if found := recognize(program); found.family != "" && (required == "" || required == found.family) {
			return found
		}
	}
	return launcher{family: required}
}

// mpirun finds the library's launcher: in its own installation, or else on PATH.
func (l *library) mpirun() (string, error) {
	names := []string{"mpirun.openmpi", "mpirun"}
	if l.family == mpich {
		names = []string{"mpiexec.hydra", "mpirun"}
	}
	lib := filepath.Dir(l.Path)
	for _, folder := range []string{lib + "/../bin", lib + "/../../bin", ""} {
		for _, name := range names {
			if program, _ := exec.LookPath(filepath.Join(folder, name)); recognize(program).family == l.family {
				// Open MPI's acts on the name that it is called by, and refuses to lie in /bin, a link to /usr/bin.
				home, err := filepath.EvalSymlinks(filepath.Dir(program))
				return filepath.Join(home, name), err
			}
		}
	}
	return "", fmt.Errorf("cannot find the mpirun of %s (%s); put it on PATH, or start linktest with it", l.version, l.Path)
}

func launch(o contract.Options, ranks int) (words, environment []string, err error) {
	l, err := load(o)
	if err != nil {
		return nil, nil, err
	}
	program, err := l.mpirun()
	if err != nil {
		return nil, nil, err
	}
	// Ranks pin themselves, and one that dies is a finding, so the others must be left to report it.
	words = []string{program, "-launcher", "fork", "-hosts", "localhost", "-bind-to", "none", "-disable-auto-cleanup"}
	if l.family == openMPI {
		words = []string{program, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"}
		environment = []string{
			"OMPI_MCA_orte_allowed_exit_without_sync=1", "OMPI_MCA_orte_enable_recovery=1", // until version 4
			"PRTE_MCA_state_base_recoverable=1", "PRTE_MCA_state_base_error_nonzero_exit=0",
		}
	}
	return append(words, "-n", strconv.Itoa(ranks)), environment, nil
}

func srunPlugin(o contract.Options, offered []string) (string, error) {
	l, err := load(o)
	if err != nil {
		return "", err
	}
	if chosen := os.Getenv("SLURM_MPI_TYPE"); chosen != "" {
		return chosen, nil
	}
	wanted := "pmi2"
	switch {
	case l.isCray():
		wanted = "cray_shasta"
	case l.family == openMPI, l.Symbol("PMIx_Init") != nil && l.Symbol("PMI2_Init") == nil:
		wanted = "pmix"
	}
	for _, plugin := range offered {
		if plugin == wanted || strings.HasPrefix(plugin, wanted+"_v") {
			return plugin, nil
		}
	}
	return "", fmt.Errorf("%s needs srun --mpi=%s, but this Slurm offers only %s; name another MPI with --mpi-library, "+
		"set SLURM_MPI_TYPE, or start linktest with mpirun", l.version, wanted, strings.Join(offered, ", "))
}
