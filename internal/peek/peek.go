// Package peek reaches the fields that Gorgonia does not export.
//
// Gorgonia gives no way to ask a stock op for its axes, or a node for its inputs in constant time, and both
// are needed to run its graphs rightly. All such access goes through this package. If another version of
// Gorgonia lacks a field, the result is a panic that names it, which a build reports as its error.
package peek

import (
	"fmt"
	"reflect"

	"gorgonia.org/gorgonia"
)

// Field returns the address of a field of a struct, or of a copy if the struct is not behind a pointer.
// F must be the field's type, or have the same underlying one.
func Field[F, Holder any](holder Holder, name string) *F {
	whole := reflect.ValueOf(holder)
	if whole.Kind() != reflect.Pointer {
		copied := reflect.New(whole.Type())
		copied.Elem().Set(whole)
		whole = copied
	}
	field, want := whole.Elem().FieldByName(name), reflect.TypeFor[F]()
	if !field.IsValid() || field.Kind() != want.Kind() || !field.Type().ConvertibleTo(want) {
		panic(fmt.Errorf("%v has no field %s of type %v: use Gorgonia v0.9.18", whole.Type(), name, want))
	}
	return (*F)(field.Addr().UnsafePointer())
}

// Inputs returns the nodes that a node's op is applied to. The caller must not change them.
func Inputs(node *gorgonia.Node) gorgonia.Nodes { return *Field[gorgonia.Nodes](node, "children") }

// Readers returns the nodes that take a node as an input, once for each time that one was asked for.
func Readers(node *gorgonia.Node) gorgonia.Nodes {
	return (*Field[map[*gorgonia.Node]gorgonia.Nodes](node.Graph(), "to"))[node]
}

// Add calls add, which makes one node in g, and tells g beforehand where that will be.
// Otherwise g searches all its nodes for each new one, and building takes quadratic time.
func Add(g *gorgonia.ExprGraph, add func() *gorgonia.Node) *gorgonia.Node {
	places, id := *Field[map[int64]int](g, "byID"), int64(*Field[uint](g, "counter"))
	places[id] = len(g.AllNodes())
	node := add()
	if node.ID() != id {
		delete(places, id)
	}
	return node
}

// Forget keeps a node's graph from handing it out again in place of a new node that looks alike.
func Forget(node *gorgonia.Node) {
	g := node.Graph()
	delete(byHash(g), node.Hashcode())
	constants := Field[gorgonia.Nodes](g, "constants")
	for i, constant := range *constants {
		if constant == node {
			*constants = append((*constants)[:i], (*constants)[i+1:]...)
			break
		}
	}
}
