package privatepg

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// installation makes a folder whose postgres only tells its version. Tests that use it are not parallel, since
// a file cannot be run while a forked child still has it open for writing.
func installation(t *testing.T, version string) string {
	t.Helper()
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho 'postgres (PostgreSQL) %s'\n", version)
	for _, name := range []string{"initdb", "postgres"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	}
	return dir
}

func TestPickTakesTheDataVersionOrElseTheNewest(t *testing.T) {
	old, debian, beta := installation(t, "12.4"), installation(t, "15.2 (Debian 15.2-1)"), installation(t, "19beta1")
	clientOnly := installation(t, "20.1")
	require.NoError(t, os.Remove(filepath.Join(clientOnly, "initdb")))
	dirs := []string{old, beta, clientOnly, debian}

	for major, want := range map[int]string{0: beta, 12: old, 15: debian, 16: ""} {
		require.Equal(t, want, pick(t.Context(), dirs, major), "data of version %d", major)
	}
	require.Empty(t, pick(t.Context(), []string{old}, 0))
}

func TestChosenFolderIsNeverPassedOver(t *testing.T) {
	_, err := findBinaries(t.Context(), Options{BinDir: t.TempDir()}, 0)
	require.ErrorContains(t, err, "has no working initdb and postgres")
	_, err = findBinaries(t.Context(), Options{BinDir: installation(t, "17.1")}, 15)
	require.ErrorContains(t, err, "has PostgreSQL 17, but the private database needs PostgreSQL 15")
}

func TestDownloadWithAWrongChecksumIsRefused(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "not PostgreSQL")
	}))
	defer mirror.Close()
	patterns := installPatterns
	installPatterns = nil
	defer func() { installPatterns = patterns }()
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}

	opts := quick(t.TempDir())
	opts.NoDownload, opts.DownloadURL = false, mirror.URL
	_, err := Start(t.Context(), opts)
	require.ErrorContains(t, err, "SHA-256 mismatch")
	require.ErrorContains(t, err, "install postgresql")
	require.ErrorContains(t, err, "--database-url")
}

func TestShareTreeOpensOnlyReadingAndRunning(t *testing.T) {
	top := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(top, "bin"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(top, "bin", "postgres"), nil, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(top, "notes"), nil, 0o600))

	require.NoError(t, shareTree(top))
	for path, want := range map[string]os.FileMode{"bin": 0o755, "bin/postgres": 0o755, "notes": 0o644} {
		info, err := os.Stat(filepath.Join(top, path))
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm(), path)
	}
}
