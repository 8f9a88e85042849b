package main

/*
#cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
#include "floor.h"
*/
import "C"

import (
	"fmt"

	"linktest/internal/base/units"
)

// handOff shows whether the two cores share a cache, which in a virtual machine can change at any time.
func handOff(cores []int) float64 { return float64(C.floor_hand_off(C.int(cores[0]), C.int(cores[1]))) }

func printFloors() {
	show := func(name string, measure func() C.double) {
		var times []float64
		for range 5 {
			times = append(times, float64(measure()))
		}
		seconds, _, _ := median(times)
		fmt.Printf("  %-42s %s\n", name, units.Time(seconds))
	}
	fmt.Println("floors")
	for _, bytes := range []int64{mebibyte, 16 * mebibyte} {
		show("memcpy of "+units.Size(bytes), func() C.double { return C.floor_memcpy(C.size_t(bytes)) })
	}
	for _, bytes := range []int64{14, mebibyte, 16 * mebibyte} {
		show("send and recv of "+units.Size(bytes)+" on one core", func() C.double { return C.floor_system_calls(C.size_t(bytes)) })
	}
}
