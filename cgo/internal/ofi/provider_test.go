package ofi

import (
	"fmt"
	"testing"

	"linktest/cgo/internal/contract"
	"linktest/tests/described"
)

func TestSlingshotBeatsTheManagementPort(t *testing.T) {
	t.Setenv("FI_PROVIDER", "")
	all := []way{{provider: "verbs;ofi_rxm", adapter: "mlx5_0"}, {provider: "verbs;ofi_rxd", adapter: "mlx5_0"}}
	for i := range 4 {
		all = append(all, way{provider: "cxi", adapter: fmt.Sprint("cxi", i), rate: 25e9})
	}
	for want, devices := range map[string][]string{"cxi": nil, "verbs;ofi_rxm": {"mlx5_0"}} {
		ways, err := usable(described.Slingshot(1).Sys, all, contract.Options{Devices: devices})
		if err != nil || ways[0].provider != want {
			t.Errorf("with the devices %q: got %+v, %v; want %s", devices, ways, err, want)
		}
	}
}
