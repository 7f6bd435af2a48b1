package gradcases

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCasesCoverEveryOpAndLayer(t *testing.T) {
	covered := map[string]bool{"ops.Apply": true}
	for _, c := range All() {
		covered[strings.Fields(c.Name)[0]] = true
	}
	for _, name := range GradientFree {
		covered[name] = true
	}
	found := map[string]bool{}
	for _, pattern := range []string{"ops/*.go", "graph/layers.go", "graph/filters.go", "graph/local.go", "graph/images.go", "graph/spin/block.go", "graph/spin/layers.go", "attention/*.go"} {
		files, err := filepath.Glob("../../" + pattern)
		require.NoError(t, err)
		for _, path := range files {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			require.NoError(t, err)
			for _, declaration := range file.Decls {
				f, ok := declaration.(*ast.FuncDecl)
				if !ok || !f.Name.IsExported() || f.Type.Results == nil || !strings.HasSuffix(types.ExprString(f.Type.Results.List[0].Type), "Node") && f.Name.Name != "Split" {
					continue
				}
				name := f.Name.Name
				if f.Recv != nil && types.ExprString(f.Recv.List[0].Type) == "*Node" {
					continue // it is the op of that name
				}
				if f.Recv != nil && (name == "Apply" || name == "Attend") {
					name = types.ExprString(f.Recv.List[0].Type)
				} else if f.Recv != nil && file.Name.Name == "ops" && types.ExprString(f.Recv.List[0].Type) != "Norms" {
					name = types.ExprString(f.Recv.List[0].Type) + "." + name
				}
				require.True(t, covered[file.Name.Name+"."+name], "%s.%s has no gradient check", file.Name.Name, name)
				found[file.Name.Name+"."+name] = true
			}
		}
	}
	require.Len(t, covered, len(found)+2, "a case names no op") // and the perceptron's, and the diversity penalty
}
