// Package ofi is the transport ofi.
package ofi

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "ofi", Aliases: []string{"libfabric"}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
