package hosttest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

// The stand-in follows mdadm.8 and mdadm's source (Create.c, Detail.c, Examine.c and super1.c) in its options, its
// refusals and the keys that it prints. It writes real superblocks to the members, but keeps an array's data in a
// file of its own. Like mdadm, it does not look for xfs or raw data on a member before it overwrites that.
const (
	arrayData     = "/md-data"    // a file for each array's uuid
	runningArrays = "/md-running" // for each array's name, what --detail prints
	mdadmCalls    = "/md-calls"   // each --create and --assemble
)

type mdadmCall struct {
	create, assemble, detail, examine, export bool
	level, name, homehost, metadata, bitmap   string
	devices                                   uint32
	paths                                     []string
}

func mdadm(args []string) int {
	call, err := parseMdadm(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mdadm:", err)
		return 2
	}
	if err := call.run(); err != nil {
		fmt.Fprintln(os.Stderr, "mdadm:", err)
		return 1
	}
	return 0
}

func parseMdadm(args []string) (*mdadmCall, error) {
	var c mdadmCall
	flags := pflag.NewFlagSet("mdadm", pflag.ContinueOnError)
	for name, value := range map[string]*bool{"create": &c.create, "assemble": &c.assemble, "detail": &c.detail, "examine": &c.examine, "export": &c.export} {
		flags.BoolVar(value, name, false, "")
	}
	for name, value := range map[string]*string{"level": &c.level, "name": &c.name, "homehost": &c.homehost, "metadata": &c.metadata, "bitmap": &c.bitmap} {
		flags.StringVar(value, name, "", "")
	}
	flags.Uint32Var(&c.devices, "raid-devices", 0, "")
	force := flags.Bool("force", false, "")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if c.paths = flags.Args(); len(c.paths) == 0 {
		return nil, errors.New("no devices given")
	}
	if c.devices == 1 && !*force {
		return nil, errors.New("'1' is an unusual number of drives for an array, and needs --force")
	}
	return &c, nil
}

func (c *mdadmCall) run() error {
	switch {
	case c.examine && c.export:
		found, err := readSuperblock(c.paths[0])
		if err == nil {
			fmt.Print(found.export())
		}
		return err
	case c.detail && c.export:
		detail, err := os.ReadFile(c.file(runningArrays, filepath.Base(c.paths[0])))
		fmt.Print(string(detail))
		return err
	case c.create:
		return c.createArray()
	case c.assemble:
		return c.start("assemble")
	}
	return errors.New("the stand-in does not know this mode")
}

// file gives a path on the machine that the array, ROOT/dev/md/NAME, is of.
func (c *mdadmCall) file(parts ...string) string {
	return filepath.Join(append([]string{c.paths[0], "../../.."}, parts...)...)
}

func (c *mdadmCall) createArray() error {
	members := c.paths[1:]
	block := superblock{name: c.name, devices: c.devices}
	_, _ = rand.Read(block.uuid[:])
	if len(c.homehost)+1+len(c.name) < 32 {
		block.name = c.homehost + ":" + c.name
	}
	switch _, err := fmt.Sscanf(c.level, "raid%d", &block.level); {
	case err != nil:
		return fmt.Errorf("invalid raid level: %s", c.level)
	case int(c.devices) != len(members):
		return fmt.Errorf("%d devices are listed for an array of %d", len(members), c.devices)
	case block.level == 0 && c.bitmap != "":
		return errors.New("bitmaps not meaningful with level raid0")
	case block.level == 1 && c.metadata == "":
		return errors.New("create aborted") // it warns of booting, and asks
	}
	for _, member := range members {
		if _, err := readSuperblock(member); err == nil {
			return fmt.Errorf("%s appears to be part of a raid array; create aborted", member)
		}
	}
	for _, member := range members {
		if err := block.write(member); err != nil {
			return err
		}
	}
	data := c.file(arrayData, block.uuidText())
	if err := errors.Join(appendTo(data, ""), os.Truncate(data, largeBytes)); err != nil {
		return err
	}
	return c.start("create")
}

func (c *mdadmCall) start(mode string) error {
	array, members := c.paths[0], c.paths[1:]
	var block superblock
	var roles strings.Builder
	for role, member := range members {
		var err error
		if block, err = readSuperblock(member); err != nil {
			return err
		}
		fmt.Fprintf(&roles, "MD_DEVICE_dev_%[1]s_ROLE=%[2]d\nMD_DEVICE_dev_%[1]s_DEV=%[3]s\n", filepath.Base(member), role, member)
	}
	if int(block.devices) != len(members) {
		return fmt.Errorf("%s assembled from %d drives - not enough to start the array", array, len(members))
	}
	node, err := exec.Command("losetup", "--find", "--show", c.file(arrayData, block.uuidText())).Output()
	if err != nil {
		return err
	}
	return errors.Join(
		appendTo(c.file(mdadmCalls), mode+"\n"),
		appendTo(c.file(runningArrays, filepath.Base(array)), block.export()+"MD_METADATA=1.2\n"+roles.String()),
		os.MkdirAll(filepath.Dir(array), 0o755),
		os.Symlink(strings.TrimSpace(string(node)), array),
	)
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// ArrayStarts gives "create" or "assemble" for each time that mdadm has started an array.
func (m *Machine) ArrayStarts() []string {
	calls, _ := os.ReadFile(m.Path(mdadmCalls))
	return strings.Fields(string(calls))
}

// FailMember has an array's member, by its role, show as the kernel shows one that has failed.
func (m *Machine) FailMember(array string, role int) {
	detail, active := m.Read(runningArrays+"/"+array), fmt.Sprintf("_ROLE=%d\n", role)
	require.Contains(m.t, detail, active)
	m.Write(runningArrays+"/"+array, strings.Replace(detail, active, "_ROLE=spare\n", 1))
}
