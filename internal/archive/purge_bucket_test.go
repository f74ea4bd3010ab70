//go:build outside

package archive_test

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestAPurgeErasesAnotherMachinesUpload(t *testing.T) {
	t.Parallel()
	testkit.OnEachS3Server(t, func(t *testing.T, endpoint string) {
		for name, size := range map[string]int{"small": 100, "in two parts": 9 << 20} {
			t.Run(name, func(t *testing.T) {
				// The purge comes before each request of the upload in turn, until there are no more.
				step := int32(1)
				for purgeDuringUpload(t, endpoint, size, step) {
					step++
				}
				if step == 1 {
					t.Error("the upload was never interrupted")
				}
			})
		}
	})
}

// purgeDuringUpload holds an attachment's nth write while another machine purges
// its session. The uploader may then go on, but can delete nothing, so whatever is
// gone afterwards was erased by the purge. It reports false if there is no nth write.
func purgeDuringUpload(t *testing.T, endpoint string, size int, n int32) bool {
	uploader, purger := machines(t, endpoint)
	uploader.Deliver(t, testkit.Drive("a", 10, 1))
	var writes atomic.Int32
	var key atomic.Pointer[string] // of the attachment
	uploader.before.Store(new(func(r *http.Request) bool {
		if r.Method == http.MethodDelete || r.URL.Query().Has("delete") {
			return writes.Load() < n
		}
		if r.Method == http.MethodGet || r.Method == http.MethodHead || !strings.Contains(r.URL.Path, "/attachments/") {
			return true
		}
		if !strings.HasSuffix(r.URL.Path, ".uploading") {
			key.Store(new(strings.TrimPrefix(r.URL.Path, "/drives/")))
		}
		if writes.Add(1) == n {
			if err := purger.Purge(t.Context(), "a"); err != nil {
				t.Error(err)
			}
		}
		return true
	}))

	content := bytes.NewReader(make([]byte, size))
	_, err := uploader.Attach(t.Context(), "a", archive.Editor{}, notes(), content)
	if writes.Load() < n {
		testkit.Check(t, err)
		return false
	}
	if !errors.Is(err, session.ErrPurged) {
		t.Errorf("write %d: the upload ended with %v", n, err)
	}
	if held := bytesHeld(t, endpoint, *key.Load()); held > 0 {
		t.Errorf("write %d: the bucket still has %d bytes of the upload", n, held)
	}
	return true
}

// bytesHeld returns the size of an object, with that of any unfinished uploads to its key.
func bytesHeld(t *testing.T, endpoint, key string) int64 {
	t.Helper()
	options := &minio.Options{Creds: credentials.NewEnvAWS(), Region: "us-east-1"}
	client, err := minio.NewCore(strings.TrimPrefix(endpoint, "http://"), options)
	testkit.Check(t, err)
	object, err := client.StatObject(t.Context(), "drives", key, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		testkit.Check(t, err)
	}
	held := object.Size
	unfinished, err := client.ListMultipartUploads(t.Context(), "drives", key, "", "", "", 1000)
	testkit.Check(t, err)
	for _, upload := range unfinished.Uploads {
		list, err := client.ListObjectParts(t.Context(), "drives", key, upload.UploadID, 0, 1000)
		testkit.Check(t, err)
		for _, part := range list.ObjectParts {
			held += part.Size
		}
	}
	return held
}
