package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"linktest/tests/harness"
)

// The compiler rejects a prototype that differs from NVIDIA's. What it cannot see is asserted: the
// constants, and that each name is the version which NVIDIA's header gives the plain name.
func TestDeclarationsAgreeWithNVIDIA(t *testing.T) {
	toolkit := harness.CUDAToolkit(t)
	ours, err := os.ReadFile("driver.h")
	if err != nil {
		t.Fatal(err)
	}
	var source strings.Builder
	source.WriteString("#include <cuda.h>\n#include \"driver.h\"\n#include \"dl.h\"\n")
	assert := func(format string, args ...any) {
		fmt.Fprintf(&source, "_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, args...))
	}
	constants := regexp.MustCompile(`LT_(CU\w+) =`).FindAllStringSubmatch(string(ours), -1)
	functions := regexp.MustCompile(`(?m)^unsigned ((cu[A-Za-z]+)\w*)\(`).FindAllStringSubmatch(string(ours), -1)
	handle := regexp.MustCompile(`char reserved\[(\d+)\]`).FindStringSubmatch(string(ours))
	if len(constants) == 0 || len(functions) == 0 || handle == nil {
		t.Fatal("driver.h is no longer understood")
	}
	assert("sizeof(CUipcMemHandle) == %s", handle[1])
	for _, constant := range constants {
		assert("(int)LT_%s == (int)%[1]s", constant[1])
	}
	for _, function := range functions {
		assert("!__builtin_strcmp(LT_DL_NAME(%s), %q)", function[2], function[1]+" ")
	}
	file := filepath.Join(t.TempDir(), "agree.c")
	if err := os.WriteFile(file, []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	harness.Run(t, ".", "cc", "-fsyntax-only", "-I.", "-I../dl", "-I"+filepath.Join(toolkit, "include"), file).Want(t, 0)
}
