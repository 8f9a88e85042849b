// Package mpi is the transport mpi.
package mpi

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "mpi", Aliases: []string{}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
