// Package api holds the record of what users may rely on, and the tests that keep it.
package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
)

const module = "github.com/sphaera/sphaera/"

func publicPackages(t *testing.T) (public []*types.Package) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "-deps",
		module+"sphere/...", module+"ops/...", module+"graph/...", module+"attention/...", module+"perceptron/...", module+"dataset/...", module+"train/...").Output()
	require.NoError(t, err)
	files := map[string]string{}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if files[path] = file; strings.HasPrefix(path, module) && !strings.Contains(path, "/internal/") {
			p, err := imports.Import(path)
			require.NoError(t, err)
			public = append(public, p)
		}
	}
	return public
}

func TestTheLibraryKeepsItsRecordedAPI(t *testing.T) {
	var lines []string
	for _, p := range publicPackages(t) {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				for _, fact := range describe(object) {
					lines = append(lines, strings.TrimPrefix(p.Path(), module)+": "+fact)
				}
			}
		}
	}
	testkit.RequireRecord(t, "library.txt", lines)
}

// describe has a line for each fact that a program can depend on. Parameters' names are not among them.
func describe(object types.Object) []string {
	name, of := object.Name(), spell(object.Type(), object.Pkg())
	switch object := object.(type) {
	case *types.Const:
		if strings.HasPrefix(name, "Max") || name == "FormatVersion" { // these may rise
			return []string{"const " + name + " " + of}
		}
		return []string{fmt.Sprintf("const %s %s = %s", name, of, object.Val())}
	case *types.Var:
		return []string{"var " + name + " " + of}
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(of, "func")}
	}
	var facts []string
	head := "type " + name + typeParameters(types.Unalias(object.Type()).(*types.Named).TypeParams(), object.Pkg())
	switch inside := object.Type().Underlying().(type) {
	case *types.Interface:
		// A new method would break users' own types, so all are on one line.
		var methods []string
		for method := range inside.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(spell(method.Type(), object.Pkg()), "func"))
		}
		for union := range inside.EmbeddedTypes() {
			methods = append(methods, spell(union, object.Pkg()))
		}
		return []string{head + " interface{" + strings.Join(methods, "; ") + "}"}
	case *types.Struct:
		facts = append(facts, head+" struct")
		for i, field := range slices.Collect(inside.Fields()) {
			if field.Exported() {
				facts = append(facts, strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", name, field.Name(), spell(field.Type(), object.Pkg()), inside.Tag(i))))
			}
		}
	default:
		facts = append(facts, head+" "+spell(inside, object.Pkg()))
	}
	for selection := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method, receiver := selection.Obj(), name; method.Exported() {
			if types.NewMethodSet(object.Type()).Lookup(nil, method.Name()) == nil {
				receiver = "*" + name
			}
			facts = append(facts, fmt.Sprintf("method (%s) %s%s", receiver, method.Name(), strings.TrimPrefix(spell(method.Type(), object.Pkg()), "func")))
		}
	}
	return facts
}

func spell(of types.Type, home *types.Package) string {
	signature, is := of.(*types.Signature)
	if !is {
		return types.TypeString(of, func(p *types.Package) string { return map[bool]string{true: p.Name()}[p != home] })
	}
	list := func(tuple *types.Tuple, variadic bool) string {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type(), home))
		}
		if variadic {
			parts[len(parts)-1] = "..." + parts[len(parts)-1][len("[]"):]
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	return "func" + typeParameters(signature.TypeParams(), home) + list(signature.Params(), signature.Variadic()) + strings.TrimSuffix(" "+list(signature.Results(), false), " ()")
}

func typeParameters(list *types.TypeParamList, home *types.Package) (text string) {
	for parameter := range list.TypeParams() {
		text += "[" + parameter.String() + " " + spell(parameter.Constraint(), home) + "]"
	}
	return text
}
