package protocol

import (
	"errors"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"

	"linktest/internal/run/control"
	"linktest/results"
)

// Description is a host's answer to Order.Describe. Its hardware is packed, so that
// thousands fit in one report, and the launcher unpacks that of like hosts only once.
type Description struct {
	Hardware   []byte
	Details    []results.PortDetail
	GPUDetails []results.GPUDetail
}

// Describe packs a host.
func Describe(host results.Host) Description {
	// Like hosts must give the same bytes, so the keys of maps are sorted. Neither call can fail on these types.
	sorted, _ := cbor.EncOptions{Sort: cbor.SortBytewiseLexical}.EncMode()
	hardware, _ := sorted.Marshal(host.Hardware)
	return Description{s2.Encode(nil, hardware), host.Details, host.GPUDetails}
}

// Folder unpacks descriptions, and lets like hosts share their hardware.
type Folder map[string]*results.Hardware

// Unpack returns the host that was described.
func (f Folder) Unpack(name string, d Description) (results.Host, error) {
	hardware := f[string(d.Hardware)]
	if hardware == nil {
		encoded, err := s2.Decode(nil, d.Hardware)
		if err != nil {
			return results.Host{}, err
		}
		hardware = new(results.Hardware)
		if err := control.Decode(encoded, hardware); err != nil {
			return results.Host{}, err
		}
		f[string(d.Hardware)] = hardware
	}
	if len(d.Details) != len(hardware.Ports) {
		return results.Host{}, errors.New("a host's description is incomplete")
	}
	return results.Host{Name: name, Hardware: hardware, Details: d.Details, GPUDetails: d.GPUDetails}, nil
}
