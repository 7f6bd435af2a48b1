// Package xla is the back end that runs StableHLO through a PJRT plugin, as on a GPU.
// It needs the build tag xla, and so cgo.
package xla

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// PluginPath returns the file of a plugin that is given by its name, such as "cuda", or by its path.
func PluginPath(name string) (string, error) {
	if strings.ContainsRune(name, filepath.Separator) || filepath.Ext(name) == ".so" {
		if _, err := os.Stat(name); err != nil {
			return "", fmt.Errorf("there is no XLA plugin at %s", name)
		}
		return filepath.Abs(name)
	}
	inPython := map[string]string{
		"cuda": "jax_plugins/xla_cuda*/xla_cuda_plugin.so",
		"rocm": "jax_plugins/xla_rocm*/xla_rocm_plugin.so",
		"tpu":  "libtpu/libtpu.so",
	}
	if inPython[name] == "" {
		return "", fmt.Errorf("the device must be cpu, cuda, rocm, tpu or the path of an XLA plugin, got %q", name)
	}
	// The plugin finds the vendor's libraries in the packages beside it.
	for _, folder := range pythonFolders() {
		found, _ := filepath.Glob(filepath.Join(folder, inPython[name]))
		if len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	return "", fmt.Errorf("there is no XLA plugin for %s: run pip install \"jax[%[1]s]\", or give the path of one",
		name)
}

// pythonFolders lists where Python looks for packages. Only Python knows, since python3 may be a script that starts
// another, as with pyenv. The current folder is left out, for a library that is found here will be run.
func pythonFolders() []string {
	// Without Python there is no output, and so no folder.
	output, _ := exec.Command("python3", "-c", "import sys; print(*sys.path, sep='\\n')").Output()
	folders := strings.Split(string(output), "\n")
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}
