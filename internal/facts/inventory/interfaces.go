package inventory

// PassedOver begins the reason for an interface in whose place a run tested the management network.
const PassedOver = "the management network was tested instead, since "

// These words tell why a rank has no interface to test, in the reason of its state.
const (
	InterfaceDown  = " is down "
	AddressHeld    = " is held by "
	AddressLacking = " has no address "
)
