// Package slurmrest submits and follows jobs through slurmrestd, API v0.0.38 to v0.0.45.
//
// It is written by hand because the OpenAPI document of v0.0.38 states types that the
// daemon misreads, and because only three requests are needed.
package slurmrest
