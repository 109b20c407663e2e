package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/manifest"
	"github.com/upkeep/upkeep/internal/validate"
)

func resource(t testing.TB, text string) fleet.Resource {
	t.Helper()
	documents, err := manifest.Parse("f", []byte(text))
	require.NoError(t, err)
	return documents[0].Resource
}

// verdicts gives, for each text, a part of its refusal, or nothing if it is valid.
type verdicts [][2]string

func (v verdicts) check(t *testing.T, frame string) {
	t.Helper()
	for _, c := range v {
		t.Run(c[0][:min(len(c[0]), 80)], func(t *testing.T) {
			err := validate.Resource(resource(t, fmt.Sprintf(frame, c[0])))
			if c[1] == "" {
				require.NoError(t, err)
				return
			}
			var refusal *fleet.Error
			require.ErrorAs(t, err, &refusal)
			require.Contains(t, refusal.Error(), c[1])
		})
	}
}

func specOf(kind string) string { return "{kind: " + kind + ", name: x, spec: {%s}}" }

const (
	sleep    = "sleep: {duration: 1s}"
	template = "template: {steps: [" + sleep + "]}"
)

func TestExamplesAreValid(t *testing.T) {
	files, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		documents, err := manifest.Parse(file, content)
		require.NoError(t, err)
		require.NotEmpty(t, documents)
		for _, document := range documents {
			require.NoError(t, document.Locate(validate.Resource(document.Resource)))
		}
	}
}

func TestNamesAndLabels(t *testing.T) {
	labels := func(count int) string {
		text := "name: x, labels: {"
		for i := range count {
			text += fmt.Sprintf("k%d: v, ", i)
		}
		return text + "}"
	}
	verdicts{
		{"name: _a.b-1", ""},
		{"name: " + strings.Repeat("a", 253), ""},
		{"name: " + strings.Repeat("a", 254), "name: is longer than 253"},
		{"spec: {}", "name: is required"},
		{"name: Db", `name: "Db" is not a name`},
		{"name: ..", `name: ".." is not a name`},
		{"name: x, labels: {example.com/Rack: R1, spare: ''}", ""},
		{"name: x, labels: {a b: c}", `labels[a b]: "a b" is not a label key`},
		{"name: x, labels: {b: c d, a: e f}", `labels[a]: "e f" is not a label value`},
		{labels(64), ""},
		{labels(65), "labels: has 65 labels"},
	}.check(t, "{kind: Target, %s}")
}

func TestTargetsAndBackends(t *testing.T) {
	verdicts{
		{"scylla: {backend: b, hostId: h}, ironic: {cleaning: disabled}", ""},
		{"scylla: {backend: b}", "spec.scylla.endpoint: is required unless"},
		{"scylla: {endpoint: '127.0.0.1:10000'}", "spec.scylla.endpoint: must be an http or https URL"},
		{"scylla: {endpoint: 'http://127.0.0.1:70000'}", "must have a port"},
		{"scylla: {endpoint: 'http://u:p@127.0.0.1'}", "must not hold a user or a password"},
		{"ironic: {backend: b}", "spec.ironic.node: is required"},
		{"ironic: {node: n}", "spec.ironic.backend: is required"},
		{"kubernetes: {backend: b}", "spec.kubernetes.node: is required"},
		{"aliases: [a, a]", `spec.aliases[1]: "a" is given twice`},
	}.check(t, specOf("Target"))
	verdicts{
		{"webhook: {endpointSecret: Slack.url}", ""},
		{"", "spec: needs one of scylla, ironic,"},
		{"webhook: {}", "spec.webhook.endpoint: is required"},
		{"webhook: {endpoint: 'http://127.0.0.1', endpointSecret: s}", "spec.webhook.endpointSecret: cannot"},
		{"webhook: {endpointSecret: s}, discover: true", "spec.discover: only"},
		{"kubernetes: {kubeconfigSecret: ../k}", "spec.kubernetes.kubeconfigSecret: must be the name of a file"},
		{"kubernetes: {}, labelsFrom: {a b: c}", "spec.labelsFrom[a b]: "},
		{"scylla: {endpoints: ['']}", "spec.scylla.endpoints[0]: must be an http"},
	}.check(t, specOf("Backend"))
}

func TestOperations(t *testing.T) {
	verdicts{{"steps: [" + sleep + "]", "spec.target: is required"}}.check(t, specOf("Operation"))
	verdicts{
		{"steps: [hold: {ttl: 1h}]", ""},
		{"steps: [" + sleep + ", retire: {}], deadline: 3650d, retry: {maxBackoff: 1s}", ""},
		{"steps: []", "spec.steps: needs at least 1 item"},
		{"steps: [" + strings.Repeat(sleep+",", 101) + "]", "spec.steps: may have at most 100 items"},
		{"steps: [timeout: 1s]", "spec.steps[0]: needs one of sleep, command,"},
		{"steps: [{" + sleep + ", timeout: 0s}]", "spec.steps[0].timeout: must be greater than 0s"},
		{"steps: [sleep: {duration: 4000d}]", "spec.steps[0].sleep.duration: must be a duration of at most 10 years"},
		{"steps: [" + sleep + ", hold: {ttl: 1h}]", "spec.steps[1]: `hold` must be the only step"},
		{"steps: [{hold: {ttl: 1h}, timeout: 1h}]", "spec.steps[0].timeout: `hold` has no timeout"},
		{"steps: [hold: {ttl: 1h}], finally: [" + sleep + "]", "spec.finally: cannot be used with a `hold`"},
		{"steps: [" + sleep + "], finally: [hold: {ttl: 1h}]", "spec.finally[0]: `hold` can be used only"},
		{"steps: [retire: {}, " + sleep + "]", "spec.steps[0]: `retire` must be the last"},
		{"steps: [retire: {}], finally: [" + sleep + "]", "spec.finally: cannot be used with a `retire`"},
		{"steps: [" + sleep + "], retry: {initialBackoff: 1m, maxBackoff: 1s}", "spec.retry.maxBackoff: is less"},
		{"steps: [command: {name: bin/x}]", "spec.steps[0].command.name: "},
		{"steps: [command: {name: ..}]", "spec.steps[0].command.name: "},
		{"steps: [kubernetesFailover: {requireFence: false}]", "kubernetesFailover.podSelector: is required"},
		{"steps: [kubernetesFailover: {requireFence: false, podSelector: ' '}]", "podSelector: must be a label selector"},
		{"steps: [kubernetesFailover: {requireFence: false, podSelector: app=web}]", ""},
		{"steps: [kubernetesMarkForRemoval: {annotations: {a b: c}}]", "annotations[a b]: "},
	}.check(t, "{kind: Operation, name: x, spec: {target: t, %s}}")
}

func TestRolloutsSchedulesAndRemedies(t *testing.T) {
	verdicts{
		{"targets: [a, b], parallel: 1%, prepare: [command: {name: fetch}, kubernetesCordon: {}]", ""},
		{"", "spec.selector: is required"},
		{"selector: a, targets: [a]", "spec.targets: cannot"},
		{"selector: a=b=c", `spec.selector: "a=b=c" is not a label selector`},
		{"targets: [a, a]", "spec.targets[1]: "},
		{"targets: ['']", "spec.targets[0]: "},
		{"selector: a, parallel: 0%", "spec.parallel: must be more than 0"},
		{"selector: a, canary: 101%", "spec.canary: 101% is more than 100%"},
		{"selector: a, prepare: [kubernetesDrain: {}]", "spec.prepare[0]: `kubernetesDrain` is disruptive"},
		{"selector: a, prepare: [retire: {}]", "spec.prepare[0]: `retire` can be used only"},
		{"selector: a, after: [operation: x, rollout: x]", "spec.after[1].rollout: a rollout cannot wait for itself"},
		{"selector: a, standing: true", "spec.template.steps[0]: `sleep` cannot be used in a standing"},
		{"targets: [a], standing: true", "spec.targets: cannot be used in a standing"},
		{"selector: a, standing: true, deadline: 1h", "spec.deadline: cannot"},
		{"selector: a, standing: true, prepare: [" + sleep + "]", "spec.prepare: cannot"},
	}.check(t, "{kind: Rollout, name: x, spec: {"+template+", %s}}")
	verdicts{
		{"cron: '@daily', rollout: {selector: a, after: [rollout: x], " + template + "}", ""},
		{"cron: 0 0 30 2 *, rollout: {selector: a, " + template + "}", "never fires"},
		{"cron: '@daily', timeZone: Berlin, rollout: {selector: a, " + template + "}", "spec.timeZone: "},
		{"cron: '@daily', rollout: {" + template + "}", "spec.rollout.selector: is required"},
		{"cron: '@daily', rollout: {selector: a, standing: true, " + template + "}", "spec.rollout.standing: "},
	}.check(t, specOf("Schedule"))
	verdicts{
		{"when: {condition: C, status: false}, " + template, ""},
		{"when: {condition: C, status: down}, " + template, "spec.when.status: "},
		{"when: {condition: C, status: True}, template: {target: t, steps: [" + sleep + "]}", "spec.template.target: must not be set"},
	}.check(t, "{kind: Remedy, name: x, spec: {selector: a, %s}}")
}

func TestRules(t *testing.T) {
	const gate, override = "Gate, spec: {backend: b, query: up, ", "Override, spec: {reason: r, expireTime: '2027-01-01T00:00:00Z', "
	verdicts{
		{"Budget, spec: {maxBusy: 0", ""},
		{"Budget, spec: {per: rack", "spec: needs at least one of maxUnavailable"},
		{"Window, spec: {open: [{from: '1:00', to: '01:00'}]", "spec.open[0].to: is the same"},
		{"Freeze, spec: {startTime: '2027-01-01T00:00:00Z', endTime: '2027-01-01T01:00:00+01:00'", "spec.endTime: must be after"},
		{gate + "min: 0, max: 0", ""},
		{gate + "interval: 1s", "spec: needs at least one of min, max"},
		{gate + "min: 1, max: 0", "spec.max: is less"},
		{gate + "max: NaN", "spec.max: must be finite"},
		{override + "rules: [Budget/a, FREEZE/b]", ""},
		{override + "rules: [target/a]", "spec.rules[0]: "},
		{override + "rules: [gate/]", "spec.rules[0]: "},
		{"Notifier, spec: {backend: b, events: [TOPIC_UNSPECIFIED]", "spec.events[0]: "},
	}.check(t, "{name: x, kind: %s, selector: a}}")
}

func TestHostSetup(t *testing.T) {
	const raid = "{name: r, level: raid0, devices: {paths: [/dev/a]}}"
	verdicts{
		{"loopDevices: [{name: l, imagePath: /l.img, size: 10Gi}], sysctls: [{name: net.ipv4.tcp_rmem, value: 1 2 3}]", ""},
		{"mounts: [{device: /dev/disk/by-path/pci-0:1, mountPoint: /d/, options: [x-systemd.after=a.target]}]", ""},
		{"mounts: [{device: /dev/a, mountPoint: d}]", `hostSetup.mounts[0].mountPoint: "d" is not an absolute path`},
		{"mounts: [{device: /dev/a, mountPoint: //}]", "must not be the root folder"},
		{"mounts: [{device: /dev/a, mountPoint: /a/../b}]", `must not contain ".."`},
		{`mounts: [{device: /dev/a, mountPoint: "/a\nb"}]`, `contains "\n"`},
		{"mounts: [{device: /dev/a b, mountPoint: /a}]", `mounts[0].device: "/dev/a b" contains " "`},
		{"mounts: [{device: /dev/a, mountPoint: /%n}]", `contains "%"`},
		{"mounts: [{device: /dev/a, mountPoint: /a}, {device: /dev/b, mountPoint: /a/}]", `mounts[1].mountPoint: "/a" is given twice`},
		{"mounts: [{device: /dev/a, mountPoint: /a, options: [ro 0 0]}]", "mounts[0].options[0]: "},
		{`mounts: [{device: /dev/a, mountPoint: /a, options: ["ro\n"]}]`, "mounts[0].options[0]: "},
		{"filesystems: [{device: /dev/a, type: zfs}]", "filesystems[0].type: "},
		{"filesystems: [{device: /dev/a, type: xfs}, {device: /dev/a, type: ext4}]", "filesystems[1].device: "},
		{"raids: [" + raid + "], filesystems: [{device: /dev/a, type: xfs}]", "is a member of an array"},
		{"raids: [" + raid + ", " + raid + "]", "raids[1].name: "},
		{"raids: [{name: r, level: raid0, devices: {}}]", "raids[0].devices: needs at least one"},
		{"raids: [{name: r, level: raid0, devices: {nameRegex: (}}]", "devices.nameRegex: error parsing regexp"},
		{"loopDevices: [{name: l, imagePath: /l.img, size: big}]", "loopDevices[0].size: "},
		{"sysctls: [{name: ../a, value: 1}]", "sysctls[0].name: "},
		{`sysctls: [{name: a.b, value: "1\nc.d=2"}]`, "sysctls[0].value: "},
		{"sysctls: [{name: a.b, value: 1}, {name: a.b, value: 2}]", "sysctls[1].name: "},
	}.check(t, "{kind: Operation, name: x, spec: {target: t, steps: [hostSetup: {%s}]}}")

	err := validate.HostSetup(&pb.HostSetup{Raids: []*pb.HostSetup_Raid{{Name: "a/b"}}})
	require.ErrorContains(t, err, "raids[0].name: ")
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"1048576": 1 << 20, "320Mi": 320 << 20, "10G": 10e9, "2 TiB": 2 << 40} {
		got, err := validate.ParseSize(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{"", "10", "-1Gi", "1i", "99999999Ti"} {
		_, err := validate.ParseSize(text)
		require.Error(t, err, text)
	}
}

func TestMessage(t *testing.T) {
	for want, message := range map[string]proto.Message{
		"pageSize: must be greater than or equal to 0": &pb.ListTargetsRequest{PageSize: -1},
		"target: is required":                          &pb.CreateTargetRequest{},
		"args[1]: must not contain a NUL":              &pb.Command{Args: []string{"", "\x00"}},
		`params[\x00]: must not contain a NUL`:         &pb.Webhook{Params: map[string]string{"\x00": ""}},
		"name: must be valid UTF-8":                    &pb.Command{Name: "\xff"},
		"state: is not a known value":                  &pb.IronicPower{State: 9},
		"duration: must be a duration":                 &pb.Sleep{Duration: &durationpb.Duration{Seconds: 1, Nanos: -1}},
		"endTime: must be a time":                      &pb.FreezeSpec{EndTime: &timestamppb.Timestamp{Seconds: 1 << 50}},
	} {
		require.ErrorContains(t, validate.Message(message), want)
	}
	require.NoError(t, validate.Message(&pb.Target{Uid: "\x00"}), "output-only fields are skipped")
	require.NoError(t, validate.Message(&pb.UpdateBudgetRequest{Budget: &pb.Budget{Name: "b"}}), "an update may be partial")
}

func FuzzResource(f *testing.F) {
	f.Add("{kind: Rollout, name: x, spec: {selector: a, " + template + "}}")
	f.Add("{kind: Operation, name: x, spec: {target: t, steps: [hostSetup: {loopDevices: [{name: l, imagePath: /l, size: 1Gi}]}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := manifest.Parse("f", []byte(text))
		for _, document := range documents {
			if err := document.Locate(validate.Resource(document.Resource)); err != nil {
				var refusal *fleet.Error
				require.ErrorAs(t, err, &refusal)
			}
		}
	})
}

func BenchmarkResource(b *testing.B) {
	for name, text := range map[string]string{
		"target":    "{kind: Target, name: x, labels: {cluster: a, rack: r1}, spec: {scylla: {endpoint: 'http://127.0.0.1:10000'}}}",
		"operation": "{kind: Operation, name: x, spec: {target: t, steps: [" + sleep + "]}}",
	} {
		valid := resource(b, text)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, validate.Resource(valid))
			}
		})
	}
}
