// Package host binds a rank's threads to the CPUs of its host.
package host
