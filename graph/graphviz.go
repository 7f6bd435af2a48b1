package graph

import (
	"fmt"
	"strings"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
)

// A cluster is the box of one scope in a drawing.
type cluster struct {
	name   string
	lines  []string
	inside []*cluster
}

type drawing struct {
	clusters map[string]*cluster
	edges    []string
}

// Graphviz returns the step's forward graph in the DOT language, with a box round each scope. `dot -Tsvg` draws it.
func (s *Step[T]) Graphviz() string {
	if !s.compiled() {
		return ""
	}
	d := drawing{clusters: map[string]*cluster{"": {}}}
	leaves := map[*gorgonia.Node]bool{}
	for _, input := range s.build.inputs {
		d.add("", input.node, input.name, "shape=ellipse")
		leaves[input.node] = true
	}
	for _, p := range s.build.own {
		d.add(p.layer, p.node, strings.TrimPrefix(p.Name, p.layer+"."), "shape=note")
		leaves[p.node] = true
	}

	// An op that is written in terms of others shows as one. So each node stands for the nearest drawn ones behind it.
	sources := map[*gorgonia.Node]gorgonia.Nodes{}
	for _, node := range s.forward() {
		var behind gorgonia.Nodes
		for _, input := range peek.Inputs(node) {
			for _, source := range sources[input] {
				behind = behind.Add(source)
			}
		}
		switch op := ir.OpOf(node); {
		case leaves[node]:
			behind = gorgonia.Nodes{node}
		case op != nil && !ir.Is[ir.Constant](node) && s.build.results[node]:
			d.add(op.Scope, node, op.Name, "shape=box")
			for _, source := range behind {
				d.edges = append(d.edges, fmt.Sprintf("n%d -> n%d", source.ID(), node.ID()))
			}
			behind = gorgonia.Nodes{node}
		}
		sources[node] = behind
	}
	for i, o := range s.outputs {
		d.edges = append(d.edges, fmt.Sprintf("output%d [label=%s shape=ellipse]", i, quoted(o.name)))
		for _, source := range sources[o.node] {
			d.edges = append(d.edges, fmt.Sprintf("n%d -> output%d", source.ID(), i))
		}
	}
	return "digraph model {\n" + d.clusters[""].text(new(int)) + strings.Join(d.edges, "\n") + "\n}\n"
}

func (d *drawing) add(scope string, node *gorgonia.Node, label, style string) {
	c := d.clusterOf(scope)
	c.lines = append(c.lines,
		fmt.Sprintf("n%d [label=%s %s]", node.ID(), quoted(fmt.Sprintf("%s\n%v", label, node.Shape())), style))
}

func (d *drawing) clusterOf(scope string) *cluster {
	if d.clusters[scope] == nil {
		dot := strings.LastIndexByte(scope, '.')
		outer := d.clusterOf(scope[:max(dot, 0)])
		d.clusters[scope] = &cluster{name: scope[dot+1:]}
		outer.inside = append(outer.inside, d.clusters[scope])
	}
	return d.clusters[scope]
}

// text numbers the boxes as it goes, since Graphviz joins those of one name.
func (c *cluster) text(boxes *int) string {
	var text strings.Builder
	for _, line := range c.lines {
		text.WriteString(line + "\n")
	}
	for _, inner := range c.inside {
		*boxes++
		fmt.Fprintf(&text, "subgraph cluster%d {\nlabel=%s\n", *boxes, quoted(inner.name))
		text.WriteString(inner.text(boxes) + "}\n")
	}
	return text.String()
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")

func quoted(text string) string { return `"` + dotEscapes.Replace(text) + `"` }
