package conformance

import (
	"os"
	"testing"
)

// TestPortals is run by hand, against the reference implementation (github.com/sandialabs/portals4) built with its UDP
// transport and zero-length regions. That resends nothing, so raise net.core.rmem_default to some megabytes. It also
// garbles puts of about 1,000 bytes and of more than one datagram, so it is told to cut them small.
//
//	CGO_CFLAGS="-O2 -I$PREFIX/include" LINKTEST_PORTALS_LIB=$PREFIX/lib go test ./tests/conformance -run Portals
func TestPortals(t *testing.T) {
	folder := os.Getenv("LINKTEST_PORTALS_LIB")
	if folder == "" {
		t.Skip("needs LINKTEST_PORTALS_LIB, the folder of the reference implementation's libportals.so")
	}
	Target{Mode: "portals", OneLink: true, Flags: []string{"--interface=lo"}, Wrap: Namespace(t), Largest: 4097,
		Timeout: "10s",
		Env:     []string{"LD_LIBRARY_PATH=" + folder, "PTL_ENABLE_MEM=0", "PTL_LIM_MAX_MSG_SIZE=900"}}.Run(t)
}
