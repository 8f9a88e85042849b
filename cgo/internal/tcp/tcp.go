// Package tcp is the transport tcp.
package tcp

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "tcp", Aliases: []string{}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
