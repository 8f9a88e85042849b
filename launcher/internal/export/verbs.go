package export

import "linktest/results"

type verbs struct {
	TrafficClass int  `json:"traffic_class"`
	ServiceLevel int  `json:"service_level"`
	GIDIndex     *int `json:"gid_index"`
	MTU          *int `json:"mtu"`
}

func describeVerbs(v *results.Verbs) *verbs {
	if v == nil {
		return nil
	}
	return &verbs{v.TrafficClass, v.ServiceLevel, known(v.GIDIndex, results.Unknown), known(v.MTU, 0)}
}
