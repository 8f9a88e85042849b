package host

// slack.c does its work before main.

// #cgo LDFLAGS: -Wl,--wrap=pthread_create
import "C"
