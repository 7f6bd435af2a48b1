// Package api holds the tests that span every public package.
package api

import (
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/sphaera/sphaera/"

// Reflection cannot list a package. So a test that needs these reads them from the compiler's export data, and
// runs itself again with one more source file, which fills them in.
var (
	exportedFunctions []any
	exportedTypes     []reflect.Type
)

// rerunWithExports runs the test in a build of this package that lists every public function and type.
func rerunWithExports(t *testing.T) {
	folder := t.TempDir()
	source, overlay := filepath.Join(folder, "listed.go"), filepath.Join(folder, "overlay.json")
	require.NoError(t, os.WriteFile(source, []byte(listExports(publicPackages(t))), 0o666))
	replace := map[string]string{must(filepath.Abs("listed_test.go")): source}
	require.NoError(t, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replace})), 0o666))

	arguments := []string{"test", "-overlay", overlay, "-vet=off", "-count=1", "-v", "-run", "^" + t.Name() + "$"}
	rerun := exec.CommandContext(t.Context(), "go", arguments...)
	rerun.Env = append(os.Environ(), "SEED="+os.Getenv("SEED")) // reading it keys go test's cache on it
	output, err := rerun.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	t.Logf("%s", output)
}

func publicPackages(t *testing.T) (public []*types.Package) {
	const format = "{{.ImportPath}} {{.Name}} {{len .GoFiles}} {{.Export}}"
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", format, module+"...").Output()
	require.NoError(t, err)
	files := map[string]string{}
	open := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	imports := importer.ForCompiler(token.NewFileSet(), "gc", open)
	for line := range strings.Lines(string(listing)) {
		parts := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		path, name, sources := parts[0], parts[1], parts[2]
		files[path] = parts[3]
		if strings.HasPrefix(path, module) && !strings.Contains(path, "/internal/") && name != "main" && sources != "0" {
			public = append(public, must(imports.Import(path)))
		}
	}
	return public
}

func listExports(packages []*types.Package) string {
	var imports, statements strings.Builder
	for i, p := range packages {
		before := statements.Len()
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				statements.WriteString(listing(p.Scope().Lookup(name), fmt.Sprintf("p%d.%s", i, name)))
			}
		}
		if statements.Len() > before {
			fmt.Fprintf(&imports, "import p%d %q\n", i, p.Path())
		}
	}
	return fmt.Sprintf("package api\nimport \"reflect\"\n%s\nfunc init() {\n%s}\n", &imports, &statements)
}

// listing returns the statement that lists a function or a type with methods to call, and nothing for other objects.
func listing(object types.Object, name string) string {
	// Generic code is the same in both precisions, so one is enough.
	generic, is := object.Type().(interface{ TypeParams() *types.TypeParamList })
	if is && generic.TypeParams().Len() > 0 {
		name += "[" + strings.Repeat("float64,", generic.TypeParams().Len()) + "]"
	}
	switch object.(type) {
	case *types.Func:
		return "exportedFunctions = append(exportedFunctions, " + name + ")\n"
	case *types.TypeName:
		if !types.IsInterface(object.Type()) {
			return "exportedTypes = append(exportedTypes, reflect.TypeFor[" + name + "]())\n"
		}
	}
	return ""
}
