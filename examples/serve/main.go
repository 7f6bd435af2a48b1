// Serve loads a run and predicts: it answers each line of JSON on its input with one on its output.
// A line has the arrays of docs/export.md, such as {"input": {"Shape": [1, 1, 32, 64], "Data": [...]}}.
//
//	CGO_ENABLED=0 go build -tags lean ./examples/serve
//	./serve run
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train/job"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the folder of a run")
	}
	model, err := job.Load(os.Args[1])
	check(err)
	requests, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for requests.More() {
		var inputs graph.Arrays[float64]
		check(requests.Decode(&inputs))
		outputs, err := model.PredictFields(inputs)
		check(err)
		check(answers.Encode(outputs))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
