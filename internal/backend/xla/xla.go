// Package xla is the back end that runs StableHLO through a PJRT plugin, as on a GPU.
// It needs the build tag xla, and so cgo.
package xla

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
	for _, prefix := range pythonPrefixes() {
		found, _ := filepath.Glob(filepath.Join(prefix, "lib", "python3*", "*-packages", inPython[name]))
		if len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	return "", fmt.Errorf("there is no XLA plugin for %s: run pip install \"jax[%[1]s]\", or give the path of one",
		name)
}

// pythonPrefixes lists where pip may have put a package, with the active environment first.
func pythonPrefixes() (prefixes []string) {
	if active := cmp.Or(os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")); active != "" {
		prefixes = append(prefixes, active)
	}
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	return append(prefixes, "/usr/local")
}
