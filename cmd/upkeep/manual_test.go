package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualAndTheAlertsNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	// A command begins a line of a shell block, a piece of code in prose, or an alert's action.
	shell := regexp.MustCompile("(?s)```sh\n.*?```|`upkeep [^`]+`|action: .*?\n")
	call, flag := regexp.MustCompile("(?m)(?:^ *|[`\"]|action: )upkeep ([a-z][^`\"#|&>\n]*)"), regexp.MustCompile(`^--([a-z-]+)`)
	root, checked := newRoot(), 0
	root.InitDefaultCompletionCmd()
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "deploy/prometheus/*.yaml"} {
		paths, err := filepath.Glob("../../" + pattern)
		require.NoError(t, err)
		for _, path := range paths {
			page, err := os.ReadFile(path)
			require.NoError(t, err)
			code := strings.ReplaceAll(strings.Join(shell.FindAllString(string(page), -1), "\n"), "\\\n", "")
			for _, match := range call.FindAllStringSubmatch(code, -1) {
				command, rest, err := root.Find(strings.Fields(match[1]))
				if !assert.NoError(t, err, path) || !assert.True(t, command.HasParent(), "%s: upkeep %s", path, match[1]) {
					continue
				}
				for _, word := range rest {
					if word == "--" || command.Name() == "with-database" {
						break // the rest is another program's
					}
					if name := flag.FindStringSubmatch(word); name != nil {
						assert.NotNil(t, command.Flag(name[1]), "%s: upkeep %s has no %s", path, command.Name(), word)
					}
				}
				checked++
			}
		}
	}
	require.Greater(t, checked, 100)
}
