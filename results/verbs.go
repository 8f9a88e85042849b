package results

import "fmt"

// Verbs is how mode ibverbs made its connections.
type Verbs struct {
	TrafficClass int // on RoCE the IP header's byte: DSCP times 4, plus the ECN bits
	ServiceLevel int
	GIDIndex     int // Unknown if each rank chose its own; Device.Address has the one that it used
	MTU          int // bytes; 0 if each pair took the smaller of its two ports'
}

// Choices words how the sweep's flows and connections differ from the defaults, as in "traffic class 106".
func (s *Sweep) Choices() []string {
	words := s.flowChoices()
	if s.Adaptive && s.Kernel != Read {
		words = append(words, "adaptive writes")
	}
	v := s.Verbs
	if v == nil {
		return words
	}
	if v.TrafficClass != 0 {
		words = append(words, fmt.Sprint("traffic class ", v.TrafficClass))
	}
	if v.ServiceLevel != 0 {
		words = append(words, fmt.Sprint("service level ", v.ServiceLevel))
	}
	if v.GIDIndex != Unknown {
		words = append(words, fmt.Sprint("GID index ", v.GIDIndex))
	}
	if v.MTU != 0 {
		words = append(words, fmt.Sprint("MTU ", v.MTU))
	}
	return words
}
