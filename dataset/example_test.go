package dataset_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

func ExampleOpen() {
	fields, err := dataset.Open("testdata/south_first_odd_names.nc", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	coeffs, _, err := fields.Analyze(nil, 0, fields.Len(), fields.UsualBand())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fields)
	fmt.Printf("The mean is %.3f %s.\n", coeffs[0]/math.Sqrt(4*math.Pi), fields.Units())
	if err := fields.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 field of "t" on a 6 × 12 equiangular-centres grid, longitudes from 20.5°, south first
	// The mean is 5.000 K.
}

func ExampleOpenSeries() {
	fields, err := dataset.OpenSeries([]string{"testdata/cdf2_records.nc"}, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, axis := range fields.Axes() {
		fmt.Println(axis.Name, axis.Role, axis.Len)
	}
	fmt.Println(fields.Close())
	// Output:
	// time time 3
	// level level 2
	// <nil>
}

// A wind that turns with the sphere, u = cos(latitude), has the vorticity 2·sin(latitude).
func ExampleNewVectors() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	folder, err := os.MkdirTemp("", "wind")
	check(err)
	grid, path := sphere.Gauss(4, 8), filepath.Join(folder, "wind.nc")
	wind := make([]float64, 2*grid.Size())
	for _, ring := range grid.Rings() {
		floats.AddConst(math.Sin(ring.Colatitude), wind[ring.Start:][:ring.Points])
	}
	file, err := dataset.CreateVariables(path, grid, nil, dataset.Variable{Name: "u", Units: "m/s"}, dataset.Variable{Name: "v", Units: "m/s"})
	check(err)
	check(file.Write(0, wind))
	file.Close()

	parts, err := dataset.OpenVariables([]string{path}, []string{"u", "v"}, dataset.Options{})
	check(err)
	vectors, err := dataset.NewVectors(parts[0], parts[1])
	check(err)
	band := parts[0].UsualBand()
	coeffs, _, err := vectors.Analyze(nil, 0, 1, band)
	check(err)
	fmt.Printf("The vorticity at the north pole is %.6f.\n", coeffs[band.Index(1, 0)]*math.Sqrt(3/(4*math.Pi)))
	check(errors.Join(parts[0].Close(), parts[1].Close(), os.RemoveAll(folder)))
	// Output: The vorticity at the north pole is 2.000000.
}
