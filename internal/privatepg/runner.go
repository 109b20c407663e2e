package privatepg

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
)

// PostgreSQL refuses to run as root, so root uses the first of these accounts that exists.
var accountNames = []string{"upkeep", "postgres", "nobody"}

// A socket's whole path has at most 103 bytes on macOS, and PostgreSQL splits its folder setting at commas.
var usableSocketDir = regexp.MustCompile(`^[\w./-]{1,85}$`)

// runner starts PostgreSQL's programs under the right account.
type runner struct {
	layout layout
	binDir string
	// account is nil unless this process is root.
	account *syscall.Credential
	// enclosed means that the account may not enter a parent of its home, and is handed the open folder instead.
	enclosed bool
}

func newRunner(ctx context.Context, l layout, binDir string) (*runner, error) {
	r := &runner{layout: l, binDir: binDir}
	if err := os.MkdirAll(l.home(), 0o700); err != nil {
		return nil, fmt.Errorf("create the database folder: %w", err)
	}
	if os.Geteuid() == 0 {
		if err := r.handOver(ctx); err != nil {
			return nil, err
		}
	}
	// The server trusts whoever reaches its socket.
	if err := os.Chmod(l.home(), 0o700); err != nil { //nolint:gosec // It is a folder.
		return nil, fmt.Errorf("protect the database folder: %w", err)
	}
	return r, nil
}

// handOver gives the home folder to an unprivileged account, unless one has it already.
func (r *runner) handOver(ctx context.Context) error {
	home := r.layout.home()
	info, err := os.Stat(home)
	if err != nil {
		return fmt.Errorf("read the database folder: %w", err)
	}
	if r.account = ownerOf(info); r.account.Uid == 0 {
		if r.account, err = unprivilegedAccount(); err != nil {
			return err
		}
		if err := r.chownTree(home); err != nil {
			return fmt.Errorf("give the database folder to uid %d: %w", r.account.Uid, err)
		}
	}
	probe := exec.CommandContext(ctx, "/bin/sh", "-c", `cd "$1"`, "sh", home)
	probe.SysProcAttr = &syscall.SysProcAttr{Credential: r.account}
	r.enclosed = probe.Run() != nil
	if r.enclosed && runtime.GOOS != "linux" {
		return fmt.Errorf("PostgreSQL cannot run as root, and uid %d may not enter %s: "+
			"run upkeep as another user, or choose a --data-dir whose parents all have mode o+x", r.account.Uid, home)
	}
	return ctx.Err()
}

// chownTree also covers data that root has copied in. The top goes last, so that an interrupted pass is repeated.
func (r *runner) chownTree(top string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	uid, gid := int(r.account.Uid), int(r.account.Gid)
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Chown(top, uid, gid)
}

func ownerOf(info fs.FileInfo) *syscall.Credential {
	stat := info.Sys().(*syscall.Stat_t)
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}

func unprivilegedAccount() (*syscall.Credential, error) {
	for _, name := range accountNames {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New("PostgreSQL cannot run as root and there is no account for it: run `useradd --system upkeep`")
}

// path is how a program that this runner starts reaches an entry of the home folder.
func (r *runner) path(name string) string {
	if r.enclosed {
		return "/proc/self/fd/3/" + name
	}
	return filepath.Join(r.layout.home(), name)
}

// socketDir is the home folder if that will do, or else a short one that only the server's account may enter.
func (r *runner) socketDir() (string, error) {
	home := r.layout.home()
	if !r.enclosed && usableSocketDir.MatchString(home) {
		return home, nil
	}
	sum := sha256.Sum256([]byte(home))
	dir := fmt.Sprintf("/tmp/upkeep-%x", sum[:8])
	owner := os.Geteuid()
	err := os.Mkdir(dir, 0o700)
	if r.account != nil {
		owner = int(r.account.Uid)
		if err == nil {
			err = os.Lchown(dir, owner, int(r.account.Gid))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("create a folder for the database socket: %w", err)
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", fmt.Errorf("check the folder for the database socket: %w", err)
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(ownerOf(info).Uid) != owner {
		return "", fmt.Errorf("%s is meant for the database socket, but is not a private folder of uid %d: remove it", dir, owner)
	}
	return dir, nil
}
