package machine

import (
	"slices"
	"testing"

	"github.com/vishvananda/netlink/nl"
)

func TestSubnetManagementDevices(t *testing.T) {
	attribute := func(kind int, value ...byte) []byte { return nl.NewRtAttr(kind, value).Serialize() }
	name := func(text string) []byte { return attribute(nl.RDMA_NLDEV_ATTR_DEV_NAME, nl.ZeroTerminated(text)...) }
	got := smiAmong([][]byte{name("mlx5_0"), slices.Concat(name("smi0"),
		attribute(rdmaAttrDeviceType, rdmaDeviceTypeSMI))})
	if !slices.Equal(got, []string{"smi0"}) {
		t.Errorf("got %q", got)
	}
}
