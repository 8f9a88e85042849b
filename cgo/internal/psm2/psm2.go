// Package psm2 is the transport psm2.
package psm2

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "psm2", Aliases: []string{}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
