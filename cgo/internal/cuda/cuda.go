// Package cuda is the transport cuda.
package cuda

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "cuda", Aliases: []string{}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}

// Allocate returns memory on the GPU that belongs to a host's rank of this number.
func Allocate(int, int64) (contract.Memory, error) {
	return nil, errors.New("this build has no GPU support")
}
