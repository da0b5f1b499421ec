// Goroutines that outgrow their stacks, move between threads, and call C with wrong CFI.
package main

// #include "faulty.h"
import "C"

import "runtime"

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		runtime.Gosched()
		C.faulty()
		return 0
	}
	return descend(depth-1) + depth
}

func main() {
	sums := make(chan int)
	for i := 0; i < 8; i++ {
		go func(depth int) { sums <- descend(depth) }(100 * i)
	}
	for i := 0; i < 8; i++ {
		<-sums
	}
	runtime.GC()
}
