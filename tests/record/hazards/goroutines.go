// Go moves its stacks and interrupts its own threads. It is sampled, and its calls are unknown.
// build: env GOCACHE={dir}/cache GOPATH={dir}/path GOPROXY=off CGO_ENABLED=0 go build -o {out} {src}
// calls-unknown: main.spin
// share: main.spin 50 100
// note: Go
package main

import (
	"fmt"
	"runtime"
)

//go:noinline
func spin(x uint64) uint64 {
	for i := 0; i < 40000000; i++ {
		x = x*6364136223846793005 + 1
	}
	return x
}

//go:noinline
func grow(depth int) uint64 {
	if depth == 0 {
		runtime.GC()
		return spin(1)
	}
	return grow(depth-1) + 1
}

func main() {
	results := make(chan uint64)
	for i := 0; i < 8; i++ {
		go func() { results <- grow(2000) }()
	}
	var sum uint64
	for i := 0; i < 8; i++ {
		sum += <-results
	}
	fmt.Println(sum)
}
