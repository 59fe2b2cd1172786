package http

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"

	"tare/internal/text"
	"tare/internal/unit"
)

// readBytes reads a whole file as it is, unless it is longer than limit.
func readBytes(path string, limit unit.Size) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err == nil && len(data) > int(limit) {
		err = fmt.Errorf("%s is larger than the limit of %v; check that it is the right file", path, limit)
	}
	return data, err
}

// readCertificates returns a file's certificates in plain PEM. Nothing else in it, such as a key, leaves this machine.
func readCertificates(path string) (string, error) {
	data, err := readBytes(path, 2*unit.MiB)
	if err != nil {
		return "", fmt.Errorf("ca: %w", err)
	}
	var plain []byte
	for _, certificate := range findCertificates(data) {
		plain = append(plain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	if plain == nil {
		return "", fmt.Errorf("ca: %s holds no certificate; want one or more in PEM or DER", path)
	}
	return string(plain), nil
}

// pemCertificate is more lenient than package pem, which takes no indented block, nor files joined with no line break.
var pemCertificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----`)

// findCertificates reads DER, PEM in any text, and either in Base64, as a Secret or a kubeconfig holds it.
func findCertificates(data []byte) []*x509.Certificate {
	found, err := x509.ParseCertificates(data)
	if err == nil {
		return found
	}
	data, _ = io.ReadAll(text.NewReader(bytes.NewReader(data))) // Memory does not fail.
	if decoded, ok := fromBase64(data); ok {
		return findCertificates(decoded)
	}
	for _, block := range pemCertificate.FindAllSubmatch(data, -1) {
		der, _ := fromBase64(block[1])
		if certificate, err := x509.ParseCertificate(der); err == nil {
			found = append(found, certificate)
		}
	}
	return found
}

func fromBase64(data []byte) ([]byte, bool) {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(string(data)), ""))
	return decoded, err == nil
}

// ownCertificates returns those that tare's machine trusts, as far as a file holds them. A pod's image may have none.
var ownCertificates = sync.OnceValue(func() string {
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if certificates, err := readCertificates(path); err == nil {
			return certificates
		}
	}
	return ""
})
