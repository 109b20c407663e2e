package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// oldestMajor is the oldest PostgreSQL with which a new cluster is created.
const oldestMajor = 14

var (
	installPatterns = []string{
		"/usr/lib/postgresql/*/bin",
		"/usr/pgsql-*/bin",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/usr/local/pgsql/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
	}
	versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)
)

// Programs gives the folder of the PostgreSQL programs that Start would use.
func Programs(ctx context.Context, opts Options) (string, error) {
	major, err := layout(opts.Dir).major()
	if err != nil {
		return "", err
	}
	return findBinaries(ctx, opts, major)
}

// findBinaries returns the folder of the given major version's programs, or for 0 of the newest.
func findBinaries(ctx context.Context, opts Options, major int) (string, error) {
	if opts.BinDir != "" {
		return checkChosen(ctx, opts.BinDir, major)
	}
	if dir := pick(ctx, installedDirs(ctx), major); dir != "" {
		return dir, nil
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if opts.NoDownload {
		return "", notInstalled(major)
	}
	dir, err := download(ctx, opts, major)
	if err != nil {
		return "", fmt.Errorf("%w (downloading it failed: %w)", notInstalled(major), err)
	}
	return dir, nil
}

func checkChosen(ctx context.Context, dir string, major int) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	found, err := majorOf(ctx, dir)
	if err != nil {
		return "", fmt.Errorf("%s has no working initdb and postgres: %w", dir, err)
	}
	if !suits(found, major) {
		return "", fmt.Errorf("%s has PostgreSQL %d, but the private database needs %s", dir, found, wanted(major))
	}
	return dir, nil
}

func installedDirs(ctx context.Context) []string {
	var dirs []string
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	for _, pattern := range installPatterns {
		matches, _ := filepath.Glob(pattern)
		dirs = append(dirs, matches...)
	}
	return slices.Compact(dirs)
}

// pick returns the first folder with the newest version that suits, or "".
func pick(ctx context.Context, dirs []string, major int) string {
	best, newest := "", 0
	for _, dir := range dirs {
		if found, err := majorOf(ctx, dir); err == nil && suits(found, major) && found > newest {
			best, newest = dir, found
		}
	}
	return best
}

func suits(found, major int) bool {
	return found == major || major == 0 && found >= oldestMajor
}

func majorOf(ctx context.Context, dir string) (int, error) {
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return 0, err
	}
	out, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").CombinedOutput()
	if err != nil {
		return 0, errors.Join(err, errors.New(strings.TrimSpace(string(out))))
	}
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("postgres --version printed %q", out)
	}
	return strconv.Atoi(string(match[1]))
}

func wanted(major int) string {
	if major == 0 {
		return fmt.Sprintf("PostgreSQL %d or later", oldestMajor)
	}
	return fmt.Sprintf("PostgreSQL %d, which wrote its data", major)
}

func notInstalled(major int) error {
	return fmt.Errorf("the private database needs %s: install it (%s), or name a server with --database-url",
		wanted(major), installCommand(major))
}

func installCommand(major int) string {
	versioned := func(separator string) string {
		if major == 0 {
			return "postgresql"
		}
		return "postgresql" + separator + strconv.Itoa(major)
	}
	has := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	switch {
	case runtime.GOOS == "darwin":
		return "brew install " + versioned("@")
	case has("dnf"):
		return "dnf install " + versioned("") + "-server"
	case has("apk"):
		return "apk add " + versioned("")
	default:
		return "apt-get install " + versioned("-")
	}
}
