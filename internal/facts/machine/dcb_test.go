package machine

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"
)

// No virtual interface has DCB, so the kernel's answer is laid out by the compiler, from the kernel's header.
const dcbAnswer = `#include <linux/dcbnl.h>
#include <linux/netlink.h>
#include <stdio.h>
_Static_assert(DCB_CMD_IEEE_GET == 21 && DCB_ATTR_IFNAME == 1 && sizeof(struct dcbmsg) == 4, "the request");
struct app { struct nlattr head; struct dcb_app is; };
struct __attribute__((packed)) {
    struct nlattr ieee, pfc_head;
    struct ieee_pfc pfc;
    struct nlattr table;
    struct app apps[2];
} answer = {
    {sizeof answer, DCB_ATTR_IEEE}, {4 + sizeof answer.pfc, DCB_ATTR_IEEE_PFC}, {.pfc_cap = 8, .pfc_en = 1 << 3},
    {4 + sizeof answer.apps, DCB_ATTR_IEEE_APP_TABLE | NLA_F_NESTED},
    {{{8, DCB_ATTR_IEEE_APP}, {IEEE_8021QAZ_APP_SEL_DSCP, 3, 26}},
     {{8, DCB_ATTR_IEEE_APP}, {IEEE_8021QAZ_APP_SEL_DGRAM, 5, 4791}}}};
int main(void) { return !fwrite(&answer, sizeof answer, 1, stdout); }
`

func TestDCB(t *testing.T) {
	program := filepath.Join(t.TempDir(), "answer")
	if err := os.WriteFile(program+".c", []byte(dcbAnswer), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("cc", "-o", program, program+".c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	answer, err := exec.Command(program).Output()
	want := &DCB{PFC: 1 << 3, Priority: map[int]int{26: 3}}
	if got := parseDCB(answer); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := askDCB("lo"); got != nil {
		t.Errorf("loopback has %+v", got)
	}
}
