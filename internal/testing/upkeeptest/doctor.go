package upkeeptest

import (
	"os/exec"

	"github.com/stretchr/testify/require"
)

// Doctor runs `upkeep doctor` with the server's settings, and gives what it printed and its exit code.
func (s *Server) Doctor() (string, int) {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), Binary(s.t), "doctor", "--backend-timeout", Patience.String(),
		"--database-url", s.DatabaseURL, "--data-dir", s.DataDir, "--secrets-dir", s.SecretsDir)
	out, err := command.CombinedOutput()
	require.NotNil(s.t, command.ProcessState, "%v", err)
	return string(out), command.ProcessState.ExitCode()
}
