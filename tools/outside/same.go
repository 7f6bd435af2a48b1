//go:build ignore

// Same fails unless two files hold the same fields, to float32's rounding: go run same.go A.npy B.npy.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
	"gonum.org/v1/gonum/floats"
)

func values(path string) []float64 {
	fields, err := dataset.Open(path, dataset.Options{Grid: sphere.KindGauss})
	if err != nil {
		log.Fatal(err)
	}
	all, err := fields.Read(nil, 0, fields.Len())
	if err != nil {
		log.Fatal(err)
	}
	return all
}

func main() {
	const tolerance = 1e-5
	a, b := values(os.Args[1]), values(os.Args[2])
	relative := floats.Distance(a, b, 2) / floats.Norm(a, 2)
	fmt.Printf("The predictions differ by %.1e of their norm.\n", relative)
	if !(relative < tolerance) {
		os.Exit(1)
	}
}
