package upkeep

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// WithTLS connects over TLS. A nil config trusts the system's authorities. It replaces what earlier options have set.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) error {
		s.tls = config.Clone()
		s.secure()
		return nil
	}
}

// WithCAFile connects over TLS, and trusts the certificates in a PEM file instead of the system's.
func WithCAFile(path string) Option {
	return func(s *settings) error {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("read the CA file: %w", err)
		}
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(pem) {
			return fmt.Errorf("the CA file %s has no PEM certificate", path)
		}
		s.secure().RootCAs = pool
		return nil
	}
}

// WithClientCertificate connects over TLS and shows a certificate. The PEM files are read again at each handshake, so
// they can be renewed in place.
func WithClientCertificate(certFile, keyFile string) Option {
	load := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		return &certificate, nil
	}
	return func(s *settings) error {
		s.secure().GetClientCertificate = load
		_, err := load(nil)
		return err
	}
}

func (s *settings) secure() *tls.Config {
	if s.tls == nil {
		s.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return s.tls
}
