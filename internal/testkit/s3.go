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
	startServer(t, dir, exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TEST_WEED"), "weed"), args...))
	endpoint := "http://" + addresses["s3.port"]
	Eventually(t, "SeaweedFS", func() bool {
		_, s3Answer := get(t, endpoint)
		_, masterAnswer := get(t, "http://"+addresses["master.port"]+"/dir/assign")
		return strings.Contains(s3Answer, "AccessDenied") && strings.Contains(masterAnswer, `"fid"`)
	})
	return endpoint
}

// MinIO runs the program that TEST_MINIO names, or minio, on loopback until the
// test ends. It returns the S3 endpoint once that can store an object.
func MinIO(t testing.TB) string {
	t.Helper()
	useS3Credentials()
	dir := t.TempDir()
	address := FreeAddress(t)
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TEST_MINIO"), "minio"),
		"server", "--quiet", "--address", address, "--certs-dir", filepath.Join(dir, "certs"), filepath.Join(dir, "data"))
	cmd.Env = append(os.Environ(),
		"MINIO_ROOT_USER="+s3Key, "MINIO_ROOT_PASSWORD="+S3Secret, "MINIO_BROWSER=off", "MINIO_UPDATE=off")
	startServer(t, dir, cmd)
	endpoint := "http://" + address
	Eventually(t, "MinIO", func() bool {
		status, _ := get(t, endpoint+"/minio/health/cluster")
		return status == http.StatusOK
	})
	return endpoint
}

// OnEachS3Server runs a subtest against each S3 server that Tacho is tested with.
func OnEachS3Server(t *testing.T, test func(t *testing.T, endpoint string)) {
	t.Run("SeaweedFS", func(t *testing.T) { test(t, SeaweedFS(t)) })
	t.Run("MinIO", func(t *testing.T) { test(t, MinIO(t)) })
}

// startServer starts a command that the test's context kills. If the test fails,
// it shows the end of the command's log.
func startServer(t testing.TB, dir string, cmd *exec.Cmd) {
	t.Helper()
	logFile, err := os.Create(filepath.Join(dir, "log"))
	Check(t, err)
	cmd.Dir = dir
	cmd.Stdout = logFile
	cmd.Stderr = logFile
	Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		logFile.Close()
		if t.Failed() {
			text, _ := os.ReadFile(logFile.Name())
			t.Logf("the log of %s ends: %s", cmd.Path, text[max(len(text)-1500, 0):])
		}
	})
}

// get returns a server's answer, or a status of 0 if it gives none.
func get(t testing.TB, address string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	Check(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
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
