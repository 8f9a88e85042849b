package protocol

import (
	"encoding/json"
	"fmt"

	"linktest/internal/run/control"
)

// The environment of a worker that the launcher started.
const (
	ContactVariable = "LINKTEST_CONTACT"
	RankVariable    = "LINKTEST_RANK" // where no srun or mpirun says it
)

// Contact is how ranks find their launcher. It holds the secret, so it travels only
// in the environment, by MPI, or in a file that the user alone can read.
type Contact struct {
	Addresses []string // the launcher's, likeliest first
	Secret    []byte
	Local     bool          // every rank is on this host, and listens on loopback alone
	Ports     control.Ports `json:",omitzero"` // at which ranks may listen
}

// String encodes the contact.
func (c Contact) String() string {
	text, _ := json.Marshal(c) // plain data
	return string(text)
}

// ParseContact decodes one.
func ParseContact(text string) (c Contact, err error) {
	if json.Unmarshal([]byte(text), &c) != nil || len(c.Addresses) == 0 || len(c.Secret) != len(control.Secret{}) {
		return c, fmt.Errorf("the launcher's address is missing or damaged; workers are started by 'linktest run'")
	}
	return c, nil
}
