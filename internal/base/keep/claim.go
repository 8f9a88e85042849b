package keep

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Some shared file systems show a lock only on the host that took it. So the holder of a claim
// also touches its lock file, and other hosts respect one that was touched lately.
const (
	touchPeriod = 10 * time.Second
	freshFor    = 2 * time.Minute // NFS may cache a file's times for one
)

// ErrInUse is the error for a name under which a result is being written.
var ErrInUse = errors.New("a running linktest is writing its result there")

// Claim is the sole right to a name. It ends with the process at the latest.
type Claim struct {
	Name string

	host     string
	lock     *os.File
	released chan struct{}
}

// ClaimFree claims name or, while that is in use, the first free one of NAME-2.EXT, NAME-3.EXT and so on.
func ClaimFree(name string) (*Claim, error) {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		c, err := claim(name)
		if !errors.Is(err, ErrInUse) {
			return c, err
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

// lockName is of fixed length, so that it is valid beside the longest of names.
func lockName(name string) string {
	return filepath.Join(filepath.Dir(name), fmt.Sprintf(".linktest-%.8x.lock",
		sha256.Sum256([]byte(filepath.Base(name)))))
}

func claim(name string) (*Claim, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	path := lockName(name)
	for {
		lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
		if errors.Is(err, fs.ErrPermission) && exists(path) { // another user's
			if inUse(name) || os.Remove(path) != nil {
				return nil, ErrInUse
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		err = unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) || isTouched(lock, err == nil, freshFor) {
			return nil, errors.Join(ErrInUse, lock.Close())
		}
		if !isAt(lock, path) { // its last holder has just removed it
			_ = lock.Close()
			continue
		}
		c := &Claim{Name: name, host: host, lock: lock, released: make(chan struct{})}
		_, err = lock.WriteAt([]byte(host), 0)
		if err = errors.Join(err, lock.Truncate(int64(len(host))), lock.Sync()); err != nil {
			c.Release()
			return nil, err
		}
		go c.touch()
		return c, nil
	}
}

func (c *Claim) touch() {
	for {
		select {
		case <-c.released:
			return
		case <-time.After(touchPeriod):
			_ = unix.Utimes(c.lock.Name(), nil) // the lock stands without it
		}
	}
}

// Release gives the name up.
func (c *Claim) Release() {
	close(c.released)
	if isAt(c.lock, c.lock.Name()) {
		_ = os.Remove(c.lock.Name()) // one that is left is taken over by the next claim
	}
	_ = c.lock.Close()
}

func inUse(name string) bool { return heldWithin(name, freshFor) }

// heldWithin reports whether a name is locked, or was touched so recently by a holder whose lock may not show.
func heldWithin(name string, recently time.Duration) bool {
	lock, err := os.Open(lockName(name))
	if err != nil {
		return errors.Is(err, fs.ErrPermission) && exists(lockName(name))
	}
	defer lock.Close()
	holder := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(lock.Fd(), unix.F_OFD_GETLK, &holder)
	return err == nil && holder.Type != unix.F_UNLCK || isTouched(lock, err == nil, recently)
}

// isTouched reports whether a holder whose lock may not show has lately touched a lock
// file: one on another host, or any if the file system has no locks.
func isTouched(lock *os.File, hasLocks bool, recently time.Duration) bool {
	const longestHost = 255
	text, _ := io.ReadAll(io.NewSectionReader(lock, 0, longestHost))
	holder, _, _ := strings.Cut(string(text), "\n")
	host, _ := os.Hostname()
	info, err := lock.Stat()
	lockWouldShow := hasLocks && holder == host
	return err == nil && len(holder) > 0 && !lockWouldShow && time.Since(info.ModTime()) < recently
}

func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	named, _ := os.Lstat(path)
	return err == nil && os.SameFile(opened, named)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
