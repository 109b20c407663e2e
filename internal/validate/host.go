package validate

import (
	"cmp"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
)

const (
	maxPathBytes    = 1024
	maxPatternBytes = 1024
	minLoopBytes    = 1 << 20
)

var (
	sizePattern        = regexp.MustCompile(`^(\d+) ?(?:([kKMGT])(i?))?B?$`)
	mountOptionPattern = regexp.MustCompile(`^\w[\w.:/=@+-]{0,252}$`)
	sysctlNamePattern  = regexp.MustCompile(`^\w[\w-]*(\.[\w@:+-]+)+$`)
)

// HostSetup checks a hostSetup step on its own, so that an agent need not trust its server.
func HostSetup(setup *pb.HostSetup) error {
	if err := Message(setup); err != nil {
		return err
	}
	return checkHostSetup(setup)
}

func checkHostSetup(setup *pb.HostSetup) error {
	loops, images, raids, members, formatted, points, sysctls := seen{}, seen{}, seen{}, seen{}, seen{}, seen{}, seen{}
	return cmp.Or(
		checkEach("loopDevices", setup.GetLoopDevices(), func(loop *pb.HostSetup_LoopDevice) error {
			_, err := ParseSize(loop.GetSize())
			return cmp.Or(loops.add("name", loop.GetName()), images.addPath("imagePath", loop.GetImagePath()), fleet.Under("size", err))
		}),
		checkEach("raids", setup.GetRaids(), func(raid *pb.HostSetup_Raid) error {
			return cmp.Or(raids.add("name", raid.GetName()), fleet.Under("devices", checkDevices(raid.GetDevices(), members)))
		}),
		checkEach("filesystems", setup.GetFilesystems(), func(filesystem *pb.HostSetup_Filesystem) error {
			return cmp.Or(formatted.addPath("device", filesystem.GetDevice()), checkFilesystem(filesystem, members))
		}),
		checkEach("mounts", setup.GetMounts(), func(mount *pb.HostSetup_Mount) error {
			return cmp.Or(checkPath("device", mount.GetDevice()), points.addPath("mountPoint", mount.GetMountPoint()),
				checkEach("options", mount.GetOptions(), checkMountOption))
		}),
		checkEach("sysctls", setup.GetSysctls(), func(sysctl *pb.HostSetup_Sysctl) error {
			return cmp.Or(sysctls.add("name", sysctl.GetName()), checkSysctl(sysctl))
		}),
	)
}

// ParseSize reads the size of a loop device in bytes: 10Gi counts in powers of 1024, and 10G in powers of 1000.
func ParseSize(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fleet.Invalid("", "%.40q is not a size such as 512Mi or 10Gi", text)
	}
	base, unit := int64(1000), int64(1)
	if match[3] != "" {
		base = 1024
	}
	for range strings.Index(" KMGT", strings.ToUpper(match[2])) {
		unit *= base
	}
	count, err := strconv.ParseInt(match[1], 10, 64)
	switch {
	case err != nil || count > math.MaxInt64/unit:
		return 0, fleet.Invalid("", "%.40q is too large", text)
	case count*unit < minLoopBytes:
		return 0, fleet.Invalid("", "%q is less than 1Mi", text)
	}
	return count * unit, nil
}

// checkPath refuses all that has a meaning of its own in fstab or in a unit file.
func checkPath(field, text string) error {
	special := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` \"'#%`, r) })
	switch {
	case len(text) > maxPathBytes:
		return fleet.Invalid(field, "is longer than %d bytes", maxPathBytes)
	case !path.IsAbs(text):
		return fleet.Invalid(field, "%q is not an absolute path", text)
	case special >= 0:
		return fleet.Invalid(field, "%q contains %.1q, which is not safe in fstab or a unit file", text, text[special:])
	case slices.Contains(strings.Split(text, "/"), ".."):
		return fleet.Invalid(field, `%q must not contain ".."`, text)
	case path.Clean(text) == "/":
		return fleet.Invalid(field, "must not be the root folder")
	}
	return nil
}

func (s seen) addPath(field, text string) error {
	return cmp.Or(checkPath(field, text), s.add(field, path.Clean(text)))
}

func checkDevices(devices *pb.HostSetup_Devices, members seen) error {
	if len(devices.GetPaths()) == 0 && devices.GetNameRegex() == "" && devices.GetModelRegex() == "" {
		return fleet.Invalid("", "needs at least one of paths, nameRegex, modelRegex")
	}
	return cmp.Or(
		checkEach("paths", devices.GetPaths(), func(member string) error { return members.addPath("", member) }),
		checkPattern("nameRegex", devices.GetNameRegex()),
		checkPattern("modelRegex", devices.GetModelRegex()),
	)
}

func checkPattern(field, pattern string) error {
	if len(pattern) > maxPatternBytes {
		return fleet.Invalid(field, "is longer than %d bytes", maxPatternBytes)
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return fleet.Invalid(field, "%s", fleet.SafeText(err.Error()))
	}
	return nil
}

func checkFilesystem(filesystem *pb.HostSetup_Filesystem, raidMembers seen) error {
	switch {
	case filesystem.GetType() != "xfs" && filesystem.GetType() != "ext4":
		return fleet.Invalid("type", "%.40q is not xfs or ext4", filesystem.GetType())
	case raidMembers[path.Clean(filesystem.GetDevice())]:
		return fleet.Invalid("device", "%q is a member of an array; put the filesystem on the array", filesystem.GetDevice())
	}
	return nil
}

func checkMountOption(option string) error {
	if !mountOptionPattern.MatchString(option) {
		return fleet.Invalid("", "%.80q is not one mount option such as noatime or logbsize=256k; give each as its own item", option)
	}
	return nil
}

func checkSysctl(sysctl *pb.HostSetup_Sysctl) error {
	value := sysctl.GetValue()
	switch {
	case !sysctlNamePattern.MatchString(sysctl.GetName()):
		return fleet.Invalid("name", "%q is not a dotted name such as vm.swappiness", sysctl.GetName())
	case strings.TrimSpace(value) == "" || strings.HasSuffix(strings.TrimSpace(value), `\`) ||
		strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }):
		return fleet.Invalid("value", "%.80q must be one line of text that does not end in a backslash", value)
	}
	return nil
}
