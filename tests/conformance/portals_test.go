package conformance

import (
	"os"
	"testing"
)

// TestPortals is run by hand, with a binary built against the reference implementation;
// docs/transports.md has the command. Over UDP that library resends nothing and garbles
// puts of about 1,000 bytes and of more than one datagram, so it is told to cut them small.
func TestPortals(t *testing.T) {
	folder := os.Getenv("LINKTEST_PORTALS_LIB")
	if folder == "" {
		t.Skip("needs LINKTEST_PORTALS_LIB, the folder of the reference implementation's libportals.so")
	}
	Target{Mode: "portals", OneLink: true, Flags: []string{"--interface=lo"}, Wrap: Namespace(t), Largest: 4097,
		Timeout: "10s",
		Env:     []string{"LD_LIBRARY_PATH=" + folder, "PTL_ENABLE_MEM=0", "PTL_LIM_MAX_MSG_SIZE=900"}}.Run(t)
}
