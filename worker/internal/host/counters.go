package host

import (
	"encoding/binary"
	"path"
	"regexp"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"linktest/internal/facts/counter"
	"linktest/internal/facts/machine"
)

// pauseCounter matches what drivers call their counts of pause frames, and of the time that they were paused.
var pauseCounter = regexp.MustCompile(`(?i)pause|pfc|xoff`)

// LoadCounters returns the counters that a load makes rise, of an interface and of every RDMA port:
// those of loss, of congestion and of pause frames.
func LoadCounters(iface string) map[string]uint64 {
	values := map[string]uint64{}
	for name, value := range machine.This().Read(iface, machine.Watch{Congestion: true}).Counters {
		if counter.Find(name).Meaning >= counter.Loss {
			values[name] = value
		}
		// Every interface that was read has this one, under the names of the devices that it lies below.
		if prefix, found := strings.CutSuffix(name, "/"+counter.CarrierChanges); found {
			for own, count := range driverCounters(path.Base(prefix), pauseCounter) {
				values[prefix+"/"+own] = count
			}
		}
	}
	return values
}

// The layout of the kernel's ethtool requests.
const (
	statisticsSet   = 1  // ETH_SS_STATS
	nameBytes       = 32 // ETH_GSTRING_LEN
	namesHeadBytes  = 12 // command, set and count
	valuesHeadBytes = 8  // command and count

	// The kernel writes as many counters as there are when it is asked, whatever room it is told of.
	mostDriverCounters = 1 << 16
)

// driverCounters returns those of `ethtool -S` whose names match. Reading them takes no privilege.
func driverCounters(iface string, wanted *regexp.Regexp) map[string]uint64 {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	info, err := unix.IoctlGetEthtoolDrvinfo(fd, iface)
	if err != nil || info.N_stats == 0 || info.N_stats > mostDriverCounters/2 {
		return nil
	}
	names := ethtool(fd, iface, namesHeadBytes+mostDriverCounters*nameBytes, unix.ETHTOOL_GSTRINGS, statisticsSet)
	values := ethtool(fd, iface, valuesHeadBytes+mostDriverCounters*8, unix.ETHTOOL_GSTATS)
	if names == nil || values == nil {
		return nil
	}
	count := binary.NativeEndian.Uint32(values[valuesHeadBytes-4:])
	if count != binary.NativeEndian.Uint32(names[namesHeadBytes-4:]) {
		return nil
	}
	found := map[string]uint64{}
	for i := range int(count) {
		name := unix.ByteSliceToString(names[namesHeadBytes+i*nameBytes:][:nameBytes])
		if wanted.MatchString(name) {
			found[name] = binary.NativeEndian.Uint64(values[valuesHeadBytes+i*8:])
		}
	}
	return found
}

// ethtool makes a request that starts with these words, and returns the answer or nil.
func ethtool(fd int, iface string, bytes int, words ...uint32) []byte {
	data := make([]byte, bytes)
	for i, word := range words {
		binary.NativeEndian.PutUint32(data[4*i:], word)
	}
	request := struct { // a struct ifreq
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&data[0])}
	copy(request.name[:unix.IFNAMSIZ-1], iface)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	runtime.KeepAlive(data)
	if errno != 0 {
		return nil
	}
	return data
}
