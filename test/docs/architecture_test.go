package docs_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePackageTableIsCompleteAndImportsPointDownIt(t *testing.T) {
	_, table, _ := strings.Cut(pages(t)["../../docs/architecture.md"], "## Packages")
	var listed []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]+").FindAllString(table, -1) {
		listed = append(listed, regexp.MustCompile(`[\w/]+`).FindAllString(cell, -1)...)
	}
	imports := internalImports(t)
	require.ElementsMatch(t, append(slices.Collect(maps.Keys(imports)), "cmd/upkeep"), listed)
	for from, all := range imports {
		for _, to := range all {
			assert.GreaterOrEqual(t, slices.Index(listed, to), slices.Index(listed, from), "%s imports %s", from, to)
		}
	}
}

// internalImports gives, for each folder of internal, the others that its shipped code imports on any system.
func internalImports(t *testing.T) map[string][]string {
	const root, module = "../../internal/", `"github.com/upkeep/upkeep/internal/`
	top := func(path string) string { return strings.Split(strings.Trim(path, `"`), "/")[0] }
	imports := map[string][]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		from := top(strings.TrimPrefix(path, root))
		if err != nil || from == "testing" || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		found := imports[from]
		for _, spec := range file.Imports {
			if to, ours := strings.CutPrefix(spec.Path.Value, module); ours {
				found = append(found, top(to))
			}
		}
		imports[from] = found
		return nil
	}))
	return imports
}
