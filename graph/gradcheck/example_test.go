package gradcheck_test

import (
	"fmt"
	"log"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
)

func ExampleLayer() {
	report, err := gradcheck.Layer(graph.NewParameters[float64](1), func(s *graph.Scope) *graph.Node {
		return s.Linear("dense", s.Param("x", graph.Normal(1), 2, 3), 4).GELU()
	}, gradcheck.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Passed(), report.Checked)
	// Output: true 22
}
