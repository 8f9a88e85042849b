package dl_test

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"linktest/cgo/internal/dl"
	"linktest/tests/harness"
)

// compile builds a shared library.
func compile(t *testing.T, source string) string {
	t.Helper()
	harness.Need(t, "cc")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.c"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	harness.Run(t, dir, "cc", "-shared", "-fPIC", "-o", "liba.so", "a.c").Want(t, 0)
	return filepath.Join(dir, "liba.so")
}

func TestErrorsNameCauseAndRemedy(t *testing.T) {
	broken := compile(t, "void absent(void); void f(void) { absent(); }")
	for want, candidates := range map[string][]string{
		"cannot find libnone.so.1 or libnone.so.2; install it": {"libnone.so.1", "libnone.so.2"},
		"undefined symbol: absent; install it":                 {"libnone.so.1", broken},
	} {
		if _, err := dl.Open("install it", candidates...); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFill(t *testing.T) {
	path := compile(t, "int one, two;")
	library, err := dl.Open("", "libnone.so.1", path)
	if err != nil || library.Path != path {
		t.Fatal(library, err)
	}
	var table dl.Table
	if err := library.Fill(unsafe.Pointer(&table), "two one "); err != nil || table[0] != library.Symbol("two") || table[1] != library.Symbol("one") {
		t.Error(table[:2], err)
	}
	if err := library.Fill(unsafe.Pointer(&table), "one three"); err == nil || !strings.Contains(err.Error(), "lacks three") {
		t.Errorf("got %v for a missing symbol", err)
	}
}

func TestLibraryCannotTakeSignals(t *testing.T) {
	path := compile(t, `#include <signal.h>
		__attribute__((constructor)) static void take(void) { signal(SIGUSR1, SIG_IGN); }`)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	defer signal.Stop(signals)
	if _, err := dl.Open("", path); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(os.Getpid(), syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	select {
	case <-signals:
	case <-time.After(time.Minute):
		t.Error("the signal never came")
	}
}

func TestSetDefaultKeepsTheUsersValue(t *testing.T) {
	t.Setenv("UCX_TLS", "")
	if dl.SetDefault("UCX_TLS", "tcp"); os.Getenv("UCX_TLS") != "" {
		t.Error("an empty value was replaced")
	}
}
