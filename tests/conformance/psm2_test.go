package conformance

import "testing"

// TestPSM2 uses the library's path through shared memory. The library starts only if
// /dev/hfi1_0 exists, so the run gets a /dev of its own with an empty file of that name.
func TestPSM2(t *testing.T) {
	const privateDev = `dev=$1; shift
		mount -n -t tmpfs dev "$dev"
		mkdir "$dev/shm"
		touch "$dev/hfi1_0" "$dev/null" "$dev/urandom"
		mount -n --bind /dev/null "$dev/null"
		mount -n --bind /dev/urandom "$dev/urandom"
		mount -n --rbind "$dev" /dev
		exec "$@"`
	dev := t.TempDir()
	x := Target{Mode: "psm2", Env: []string{"PSM2_DEVICES=self,shm", "HFI_SYSFS_PATH=" + dev},
		Wrap: append(Namespace(t), "unshare", "--mount", "sh", "-ec", privateDev, "sh", dev)}
	needMode(t, x)
	x.Run(t)
}
