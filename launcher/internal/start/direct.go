package start

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/internal/run/task"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
)

// Direct is how processes that srun or mpirun started find rank 0, which coordinates.
type Direct struct {
	Task    *task.Task
	Profile *profile.Profile
	Folder  string // that of the result file
}

// broadcastBytes holds a contact with over a hundred addresses.
const broadcastBytes = 8192

// Host opens rank 0's registry and makes it known. Call it from the main thread.
// Wait, from any goroutine, returns the ranks once they have joined.
func (d Direct) Host() (contact string, wait func(context.Context) *Ranks, err error) {
	size := strconv.Itoa(d.Task.Size)
	local := os.Getenv("OMPI_COMM_WORLD_LOCAL_SIZE") == size || os.Getenv("MPI_LOCALNRANKS") == size ||
		os.Getenv("SLURM_STEP_TASKS_PER_NODE") == size
	registry, err := coordinator.Open(d.Task.Size, local, d.Profile.Ports)
	if err != nil {
		return "", nil, err
	}
	contact = registry.Contact.String()
	if world(d.Profile) != nil {
		_, err = d.broadcast(contact)
	} else if err = renameio.WriteFile(d.path(), []byte(contact), 0o600, renameio.WithTempDir(d.Folder), renameio.WithStaticPermissions(0o600)); err != nil {
		err = fmt.Errorf("cannot tell the other ranks where rank 0 is: %w", err)
	}
	return contact, func(ctx context.Context) *Ranks {
		registry.Wait(ctx, nil, d.Profile.StartTimeout)
		_ = os.Remove(d.path()) // there is none in mode mpi
		return &Ranks{Registry: registry, Expected: expected(slurm.PlaceOwnStep(registry.Nodes())), End: registry.Close}
	}, err
}

// Find returns rank 0's contact. Call it from the main thread.
func (d Direct) Find() (string, error) {
	if world(d.Profile) != nil {
		return d.broadcast("")
	}
	var contact, closed string
	for end := time.Now().Add(d.Profile.StartTimeout); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		contact, closed = d.read()
		if contact != "" {
			return contact, nil
		}
	}
	if closed != "" {
		return "", fmt.Errorf("rank %d: rank 0 does not answer at %s; %s", d.Task.Rank, closed, control.FirewallAdvice)
	}
	return "", fmt.Errorf("rank %d: %s did not appear within %v. Rank 0 writes it, so that folder must be shared by all nodes; "+
		"'linktest run', in place of 'srun linktest', needs no shared folder", d.Task.Rank, d.path(), d.Profile.StartTimeout)
}

func (d Direct) path() string {
	// Where the launcher gives nothing to tell two launches apart, the command line has to do.
	launch := d.Task.Step
	if _, err := strconv.Atoi(launch); err != nil {
		launch = fmt.Sprintf("%.6x", sha256.Sum256([]byte(launch+strconv.Itoa(d.Task.Size)+strings.Join(os.Args[1:], "\x00"))))
	}
	return filepath.Join(d.Folder, fmt.Sprintf(".linktest-%s.%s.contact", d.Task.Job, launch))
}

// read accepts only a file of this user's, and not one that a crashed run left behind.
// If a file's addresses do not answer, it returns those in place of the contact.
func (d Direct) read() (contact, closed string) {
	if folder, err := os.Open(d.Folder); err == nil {
		_ = folder.Close() // opening it makes NFS forget that the file was absent
	}
	file, err := os.OpenFile(d.path(), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", ""
	}
	text, _ := io.ReadAll(io.LimitReader(file, broadcastBytes))
	parsed, err := protocol.ParseContact(string(text))
	if err != nil {
		return "", ""
	}
	if d.Task.Job == "" && !slices.ContainsFunc(parsed.Addresses, open) {
		return "", parsed.Addresses[0]
	}
	return string(text), ""
}

func open(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

func (d Direct) broadcast(contact string) (string, error) {
	// A rank that is missing leaves the others inside the library, from where only exiting gets them out.
	limit := 2*d.Profile.StartTimeout + time.Duration(d.Task.Size)*10*time.Millisecond
	watchdog := time.AfterFunc(limit, func() {
		fmt.Fprintf(os.Stderr, "linktest: rank %d: MPI did not start within %v; a rank or a link may be dead, which --mode tcp would name\n", d.Task.Rank, limit)
		os.Exit(1)
	})
	defer watchdog.Stop()
	if len(contact) > broadcastBytes {
		return "", errors.New("rank 0 has too many addresses to tell the others")
	}
	data := make([]byte, broadcastBytes)
	copy(data, contact)
	err := world(d.Profile).World.Broadcast(coordinator.Options(d.Profile), strings.Join(d.Profile.Interfaces, ","), d.Task.Rank, d.Task.Size, data)
	return string(bytes.TrimRight(data, "\x00")), err
}
