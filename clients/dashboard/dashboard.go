// Package dashboard holds the built web dashboard, which the server serves at /.
package dashboard

import (
	"embed"
	"io/fs"
)

//go:embed dist
var bundle embed.FS

// Files gives index.html and the folder assets, in which each file's name has a hash of its content.
func Files() fs.FS {
	files, _ := fs.Sub(bundle, "dist") // it fails only for a malformed path
	return files
}
