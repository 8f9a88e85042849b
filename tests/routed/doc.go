// Package routed tests Ethernet as it really is, on clusters in network namespaces and as an
// ordinary user: routed fabrics with bad cables, and hosts with awkward interfaces and firewalls.
package routed
