// Package ucp is the transport ucp.
package ucp

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "ucp", Aliases: []string{"ucx"}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
