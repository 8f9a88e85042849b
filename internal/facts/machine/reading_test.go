package machine

import (
	"maps"
	"testing"
)

func TestReadingOfLoad(t *testing.T) {
	r := fixture(t, map[string]string{
		"proc/stat": "cpu  100 0 50 800 0 0 25 25 0 0\ncpu0 0 0 0 500 0 0 0 0 0 0\ncpu1 100 0 50 300 0 0 " +
			"25 25 0 0",
		"proc/pressure/memory": "some avg10=0.00 avg60=0.00 avg300=0.00 total=1500000",
	}).Read("", Watch{Cores: []int{1}})
	cores := map[int]CPUTimes{1: {Total: 5, Busy: 1.5, Steal: 0.25}}
	if r.CPUTimes != (CPUTimes{Total: 10, Busy: 1.5, Steal: 0.25}) || r.MemoryStall != 1.5 ||
		!maps.Equal(r.Cores, cores) {
		t.Errorf("got %+v", r)
	}
}

func TestReadingOfCounters(t *testing.T) {
	const net, port = "sys/class/net/", "sys/class/infiniband/mlx5_0/ports/1/"
	h := fixture(t, map[string]string{
		"proc/7/net/snmp":                  "Tcp: RetransSegs\nTcp: 9",
		net + "bond0/statistics/rx_errors": "3",
		net + "bond0/lower_ib0":            "",
		net + "ib0/carrier_changes":        "2",
		net + "ib0/type":                   "32",
		net + "ib0/dev_port":               "1",
		net + "ib0/device/infiniband/mlx4_0/ports/1/counters/symbol_error": "1",
		net + "ib0/device/infiniband/mlx4_0/ports/2/counters/symbol_error": "7",
		net + "eth2/statistics/rx_crc_errors":                              "5",
		port + "gid_attrs/ndevs/0":                                         "eth2",
		port + "counters/symbol_error":                                     "12",
		port + "counters/link_downed":                                      "N/A (no PMA)",
		port + "counters/port_xmit_wait":                                   "99",
		port + "hw_counters/req_transport_retries_exceeded":                "4",
	})
	want := map[string]uint64{"tcp/retransmits": 9,
		"bond0/rx_errors": 3, "bond0/ib0/carrier_changes": 2, "bond0/ib0/symbol_error": 7,
		"mlx5_0:1/symbol_error": 12, "mlx5_0:1/req_transport_retries_exceeded": 4, "mlx5_0:1/eth2/rx_crc_errors": 5}
	if got := h.Read("bond0", Watch{}).Counters; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	want["mlx5_0:1/port_xmit_wait"] = 99
	if got := h.Read("bond0", Watch{Congestion: true}).Counters; !maps.Equal(got, want) {
		t.Errorf("with congestion, got %v", got)
	}
}
