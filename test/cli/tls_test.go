package cli_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

// identity writes one file with a self-signed certificate for loopback and its key.
func identity(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	self := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, self, self, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "identity.pem")
	require.NoError(t, os.WriteFile(path, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600))
	return path
}

func TestTLSWithAClientCertificate(t *testing.T) {
	t.Parallel()
	ours, theirs := identity(t), identity(t)
	server := upkeeptest.Start(t, upkeeptest.Options{Flags: []string{"--tls-cert-file", theirs, "--tls-key-file", theirs, "--tls-client-ca-file", ours}})
	u := userOf(t, server).with("UPKEEP_RETRY_FOR=0")
	require.Contains(t, u.with("UPKEEP_CA_FILE="+theirs).ok("whoami --cert-file", ours, "--key-file", ours), "admin")
	require.Contains(t, u.start("whoami --ca-file", ours).exits(1), "Give --ca-file")
	u.start("whoami --ca-file", theirs).exits(1)
	require.Contains(t, u.start("whoami").exits(1), "--tls")
}
