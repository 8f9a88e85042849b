// Package verbs is the transport ibverbs.
package verbs

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "ibverbs", Aliases: []string{"verbs"}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
