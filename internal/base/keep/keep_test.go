package keep

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func claimFree(t *testing.T, name string) string {
	c, err := ClaimFree(name)
	if err != nil {
		t.Error(err)
		return ""
	}
	t.Cleanup(c.Release)
	return filepath.Base(c.Name)
}

func TestClaimsAtTheSameMomentGetDifferentNames(t *testing.T) {
	name := filepath.Join(t.TempDir(), "r.sion")
	var names sync.Map
	var claimants sync.WaitGroup
	for range 20 {
		claimants.Go(func() {
			got := claimFree(t, name)
			if _, taken := names.LoadOrStore(got, true); taken {
				t.Errorf("%s was given twice", got)
			}
		})
	}
	claimants.Wait()
	if err := Replace(name, func(*os.File) error { return nil }); !errors.Is(err, ErrInUse) {
		t.Errorf("writing under a claimed name gave %v", err)
	}
}

// The lock file is as a file system with local locks shows that of a run on another host.
func TestAnotherHostsClaimHoldsWhileItIsTouched(t *testing.T) {
	name := filepath.Join(t.TempDir(), "r.sion")
	if err := os.WriteFile(lockName(name), []byte("another-host"), 0o666); err != nil {
		t.Fatal(err)
	}
	if got := claimFree(t, name); got != "r-2.sion" {
		t.Errorf("beside a live run the name is %s", got)
	}
	if err := os.Chtimes(lockName(name), time.Time{}, time.Now().Add(-2*freshFor)); err != nil {
		t.Fatal(err)
	}
	if got := claimFree(t, name); got != "r.sion" {
		t.Errorf("after a dead run the name is %s", got)
	}
}

func TestAResultThatAppearsDuringWritingIsSpared(t *testing.T) {
	for _, magic := range []string{sionMagic, hdf5Magic} {
		name := filepath.Join(t.TempDir(), "out")
		err := Replace(name, func(*os.File) error { return os.WriteFile(name, []byte(magic+"data"), 0o666) })
		if data, _ := os.ReadFile(name); err == nil || string(data) != magic+"data" {
			t.Errorf("the file holds %q after the error %v", data, err)
		}
	}
}
