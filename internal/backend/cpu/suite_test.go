package cpu_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/gradcases/suite"
	"github.com/sphaera/sphaera/internal/ir"
)

// recording notes each kind that it is offered or given.
type recording struct {
	cpu.Backend
	kinds map[string]bool
}

func (r recording) Runs(v *ir.Value) bool {
	r.kinds[fmt.Sprintf("%T", v.Kind)] = true
	return r.Backend.Runs(v)
}

func (r recording) Compile(p *ir.Program, o backend.Options) (backend.Executable, error) {
	for _, v := range p.Values {
		if !ir.IsPrimitive(v.Kind) {
			return nil, fmt.Errorf("%T is no primitive", v.Kind)
		}
		r.kinds[fmt.Sprintf("%T", v.Kind)] = true
	}
	r.kinds["ir.Assign"] = r.kinds["ir.Assign"] || len(p.Updates) > 0
	return r.Backend.Compile(p, o)
}

func TestEveryKindMatchesItsDecomposition(t *testing.T) {
	b := recording{cpu.Backend{Primitives: true, Spoil: true}, map[string]bool{}}
	t.Run("float32", func(t *testing.T) { suite.Run[float32](t, b) })
	t.Run("float64", func(t *testing.T) { suite.Run[float64](t, b) })

	files, err := filepath.Glob("../../ir/*.go")
	require.NoError(t, err)
	found := 0
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Recv == nil || f.Name.Name != "decompose" && f.Name.Name != "derive" {
				continue
			}
			if kind := types.ExprString(f.Recv.List[0].Type); kind != "*Op" && kind != "Gradient" { // which is declined along with its op
				require.True(t, b.kinds["ir."+kind], "the suite has no case for %s", kind)
				found++
			}
		}
	}
	require.Greater(t, found, 30)
}
