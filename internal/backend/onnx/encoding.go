package onnx

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sphaera/sphaera/internal/ir"
)

// This file has the few messages of onnx.proto that a model needs.

type fieldNumber = protowire.Number

// The fields, by their message and their name.
const (
	modelVersion, modelProducer, modelGraph, modelOpset, modelMetadata = 1, 2, 7, 8, 14
	opsetVersion                                                       = 2
	entryKey, entryValue                                               = 1, 2
	graphNode, graphName, graphInitializer, graphInput, graphOutput    = 1, 2, 5, 11, 12
	nodeInput, nodeOutput, nodeType, nodeAttribute                     = 1, 2, 4, 5
	attributeName, attributeType                                       = 1, 20
	attributeInt, attributeText, attributeInts                         = 3, 4, 8
	tensorDims, tensorType, tensorName, tensorRaw                      = 1, 2, 8, 9
	infoName, infoType                                                 = 1, 2
	typeTensor, typeElement, typeShape                                 = 1, 1, 2
	shapeDim, dimValue                                                 = 1, 1
)

// The types of elements, and of attributes.
const (
	float32Type, int32Type, int64Type, float64Type, uint64Type = 1, 6, 7, 11, 13
	intKind, textKind, intsKind                                = 2, 3, 7
)

type message []byte

func (m *message) addInt(field fieldNumber, v int) {
	*m = protowire.AppendVarint(protowire.AppendTag(*m, field, protowire.VarintType), uint64(v))
}

func (m *message) addText(field fieldNumber, text string) { m.addMessage(field, message(text)) }

func (m *message) addMessage(field fieldNumber, inner message) {
	*m = protowire.AppendBytes(protowire.AppendTag(*m, field, protowire.BytesType), inner)
}

func valueInfo(name string, shape []int) (info message) {
	var dims, ofTensor, kind message
	for _, length := range shape {
		var dim message
		dim.addInt(dimValue, length)
		dims.addMessage(shapeDim, dim)
	}
	ofTensor.addInt(typeElement, float32Type)
	ofTensor.addMessage(typeShape, dims)
	kind.addMessage(typeTensor, ofTensor)
	info.addText(infoName, name)
	info.addMessage(infoType, kind)
	return info
}

func attribute(name string, kind int) (a message) {
	a.addText(attributeName, name)
	a.addInt(attributeType, kind)
	return a
}

func intAttribute(name string, v int) message {
	a := attribute(name, intKind)
	a.addInt(attributeInt, v)
	return a
}

func intsAttribute(name string, values []int) message {
	a := attribute(name, intsKind)
	for _, v := range values {
		a.addInt(attributeInts, v)
	}
	return a
}

func textAttribute(name, text string) message {
	a := attribute(name, textKind)
	a.addText(attributeText, text)
	return a
}

// A graph is being encoded. Its methods add a node or a stored tensor, and return the name of that value.
type graph struct {
	message message
	names   map[*ir.Value]string
	// stored finds a tensor by its content, so that the layers of a model share their tables.
	stored map[[sha256.Size]byte]string
	count  int
}

// innerMark starts the names of inner values.
const innerMark = '%'

func (g *graph) newName() string {
	g.count++
	return fmt.Sprintf("%c%d", innerMark, g.count)
}

func (g *graph) node(op string, inputs ...string) string { return g.nodeWith(op, inputs) }

func (g *graph) nodeWith(op string, inputs []string, attributes ...message) string {
	return g.namedNode(op, g.newName(), inputs, attributes...)
}

func (g *graph) namedNode(op, name string, inputs []string, attributes ...message) string {
	var node message
	for _, input := range inputs {
		node.addText(nodeInput, input)
	}
	node.addText(nodeOutput, name)
	node.addText(nodeType, op)
	for _, a := range attributes {
		node.addMessage(nodeAttribute, a)
	}
	g.message.addMessage(graphNode, node)
	return name
}

func store[E float32 | float64 | int32 | int64 | uint64](g *graph, elementType int, values []E, shape ...int) string {
	var stored message
	for _, length := range shape {
		stored.addInt(tensorDims, length)
	}
	stored.addInt(tensorType, elementType)
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // it cannot fail on a slice of numbers
	stored.addMessage(tensorRaw, raw)
	key := sha256.Sum256(stored)
	if g.stored[key] == "" {
		g.stored[key] = g.newName()
		stored.addText(tensorName, g.stored[key])
		g.message.addMessage(graphInitializer, stored)
	}
	return g.stored[key]
}

func (g *graph) floats(values []float64, shape ...int) string {
	return store(g, float32Type, singles(values), shape...)
}

func (g *graph) number(v float64) string { return g.floats([]float64{v}) }

// ints stores a vector, as ops take their shapes and axes.
func (g *graph) ints(values ...int) string {
	longs := make([]int64, len(values))
	for i, v := range values {
		longs[i] = int64(v)
	}
	return store(g, int64Type, longs, len(values))
}

func (g *graph) cast(x string, to int) string {
	return g.nodeWith("Cast", []string{x}, intAttribute("to", to))
}

func (g *graph) reshape(x string, shape ...int) string { return g.node("Reshape", x, g.ints(shape...)) }
