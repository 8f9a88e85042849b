package payload

import (
	"errors"
	"reflect"
	"slices"

	"linktest/results"
)

// The inventory is two tables: each different Hardware once, and the hosts, which refer to its rows.
const (
	kindHardware kind = 20
	kindHosts    kind = 21

	// A row has 20 kB for a host with 32 adapters, and a frame must stay below maxFrameBytes.
	inventoryRows = 256
)

var errInventory = errors.New("a host of the inventory does not match its hardware")

type hostRow struct {
	Name       string
	Hardware   int
	Details    []results.PortDetail
	GPUDetails []results.GPUDetail
}

func (e *Encoder) inventory(hosts []results.Host) {
	var kinds []results.Hardware
	var rows []hostRow
	index := map[*results.Hardware]int{}
	for _, host := range hosts {
		if host.Hardware == nil || len(host.Details) != len(host.Ports) {
			e.fail(errInventory)
			return
		}
		if _, known := index[host.Hardware]; !known {
			index[host.Hardware] = len(kinds)
			kinds = append(kinds, *host.Hardware)
		}
		rows = append(rows, hostRow{host.Name, index[host.Hardware], host.Details, host.GPUDetails})
	}
	first := 0
	for some := range slices.Chunk(kinds, inventoryRows) {
		addTable(e, kindHardware, 0, first, some)
		first += len(some)
	}
	for some := range slices.Chunk(rows, inventoryRows) {
		addTable(e, kindHosts, 0, 0, some)
	}
}

func (r *replay) inventory(k kind, t *table) error {
	if err := r.spendOnLists(t); err != nil {
		return err
	}
	if k == kindHardware {
		if t.First != len(r.hardware) {
			return nil // it follows a lost frame, and is found by index
		}
		kinds, err := appendRows([]results.Hardware(nil), t, r.mode)
		for i := range kinds {
			r.hardware = append(r.hardware, &kinds[i])
		}
		return err
	}
	rows, err := appendRows([]hostRow(nil), t, r.mode)
	for _, row := range rows {
		if uint(row.Hardware) >= uint(len(r.hardware)) || len(row.Details) != len(r.hardware[row.Hardware].Ports) {
			return errInventory
		}
		r.run.Hosts = append(r.run.Hosts, results.Host{Name: row.Name, Hardware: r.hardware[row.Hardware],
			Details: row.Details, GPUDetails: row.GPUDetails})
	}
	return err
}

// spendOnLists counts the entries of the rows' lists before any is made, since a byte of the file can stand for one.
func (r *replay) spendOnLists(t *table) error {
	for column, entry := range map[string]reflect.Type{
		"Ports":      reflect.TypeFor[results.Port](),
		"GPUs":       reflect.TypeFor[results.GPU](),
		"Details":    reflect.TypeFor[results.PortDetail](),
		"GPUDetails": reflect.TypeFor[results.GPUDetail](),
		"PCIe":       reflect.TypeFor[results.PCIeLink](),
	} {
		if t.Columns[column] == nil {
			continue
		}
		var lists [][]struct{}
		if err := r.mode.Unmarshal(t.Columns[column], &lists); err != nil {
			return err
		}
		for _, list := range lists {
			if err := r.spend(len(list) * int(entry.Size())); err != nil {
				return err
			}
		}
	}
	return nil
}
