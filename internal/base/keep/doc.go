// Package keep is how every output file is made, so that none destroys a result.
// A result's name is claimed for as long as it is written, and an earlier result
// of that name is renamed. Any other output refuses the name of a result.
package keep
