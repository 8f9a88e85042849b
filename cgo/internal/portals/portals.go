// Package portals is the transport portals.
package portals

import (
	"errors"

	"linktest/cgo/internal/contract"
)

// Transport describes it.
func Transport() contract.Transport {
	return contract.Transport{Name: "portals", Aliases: []string{}, Library: func(contract.Options) (string, error) {
		return "", errors.New("this build does not have it")
	}}
}
