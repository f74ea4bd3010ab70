package testkit

import (
	"cmp"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// The only credentials that a test's S3 server takes.
const (
	s3Key    = "tacho-test"
	S3Secret = "secret-of-the-test"
)

// useS3Credentials holds for the rest of the process and for its children, so
// that no test signs with its user's own.
var useS3Credentials = sync.OnceFunc(func() {
	_ = os.Setenv("AWS_ACCESS_KEY_ID", s3Key)
	_ = os.Setenv("AWS_SECRET_ACCESS_KEY", S3Secret)
	_ = os.Unsetenv("AWS_SESSION_TOKEN")
})

// SeaweedFS runs the program that TEST_WEED names, or weed, on loopback until
// the test ends. It returns the S3 endpoint once that can store an object.
func SeaweedFS(t testing.TB) string {
	t.Helper()
	useS3Credentials()
	dir := t.TempDir()
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=500ms", "-master.volumeSizeLimitMB=256", "-volume.max=200",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0",
	}
	addresses := map[string]string{}
	for _, flag := range strings.Fields("master.port volume.port filer.port s3.port master.port.grpc volume.port.grpc filer.port.grpc s3.port.grpc") {
		addresses[flag] = FreeAddress(t)
		_, port, _ := net.SplitHostPort(addresses[flag])
		args = append(args, "-"+flag+"="+port)
	}
	logFile, err := os.Create(filepath.Join(dir, "log"))
	Check(t, err)
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TEST_WEED"), "weed"), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, logFile, logFile
	Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		if logFile.Close(); t.Failed() {
			text, _ := os.ReadFile(logFile.Name())
			t.Logf("SeaweedFS's log ends: %s", text[max(len(text)-1500, 0):])
		}
	})
	answers := func(flag, path, want string) bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addresses[flag]+path, nil)
		Check(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.Contains(string(body), want)
	}
	Eventually(t, "SeaweedFS", func() bool {
		return answers("s3.port", "/", "AccessDenied") && answers("master.port", "/dir/assign", `"fid"`)
	})
	http.DefaultClient.CloseIdleConnections()
	return "http://" + addresses["s3.port"]
}

// Proxy returns the URL of a loopback server that gives each request to handle,
// which may pass it on to a test's own server at endpoint.
func Proxy(t testing.TB, endpoint string, handle func(w http.ResponseWriter, r *http.Request, pass http.Handler)) string {
	t.Helper()
	target, err := url.Parse(endpoint)
	Check(t, err)
	pass, transport := httputil.NewSingleHostReverseProxy(target), &http.Transport{MaxIdleConnsPerHost: 64}
	pass.Transport, pass.ErrorLog = transport, log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, pass) }))
	t.Cleanup(func() {
		server.Close()
		transport.CloseIdleConnections()
	})
	return server.URL
}
