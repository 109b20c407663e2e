package privatepg

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// releases are those whose checksums the library pins, by major version. 0 is for a new cluster.
var releases = map[int]embedded.PostgresVersion{
	0: embedded.V18, 15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18,
}

// download returns the folder of a PostgreSQL's programs, which it fetches only once.
func download(ctx context.Context, opts Options, major int) (string, error) {
	release, ok := releases[major]
	if !ok {
		return "", fmt.Errorf("no download is known for version %d", major)
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	cmp.Or(opts.Logger, slog.Default()).Info("PostgreSQL is not installed; using a downloaded copy", "version", release, "cache", cache)
	provider := embedded.DownloadProvider{CacheDir: cache, BaseURL: opts.DownloadURL}
	installed, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: release, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", err
	}
	// The lease only guards against pruning, and nothing prunes this cache.
	if err := installed.Release(); err != nil {
		return "", err
	}
	if os.Geteuid() == 0 {
		if err := shareTree(filepath.Dir(cache)); err != nil {
			return "", err
		}
	}
	return checkChosen(ctx, filepath.Join(installed.Dir, "bin"), major)
}

func cacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if os.Geteuid() == 0 && os.Getenv("XDG_CACHE_HOME") == "" {
		// Root's home is closed to the account that runs the server.
		base, err = "/var/cache", nil
	}
	return filepath.Join(base, "upkeep", "postgresql"), err
}

// shareTree lets every account read and run what the owner may.
func shareTree(top string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		owner := info.Mode().Perm() & 0o500
		return root.Chmod(path, info.Mode().Perm()|owner>>3|owner>>6)
	})
}
