//go:build outside

package api_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func TestAnErasureInABucketReachesAnotherIngester(t *testing.T) {
	t.Parallel()
	endpoint := testkit.MinIO(t)
	bucket := blob.Bucket{URL: "s3://drives/" + rand.Text(), Endpoint: endpoint}
	idle := rig.NewIdle(t)
	open := func(local string) *office {
		files, err := store.OpenBucket(t.Context(), bucket, local)
		testkit.Check(t, err)
		return newOffice(t, idle.InStore(files))
	}
	othersFolder := t.TempDir()
	o, other := open(t.TempDir()), open(othersFolder)
	o.enrol()
	o.drive("a", "Pupil Sept")
	o.drive("b", "Trainee 8")
	o.must("PUT /sessions/a/attachments/consent", "Signed by Trainee 7")
	other.ask("GET /sessions", "").Is(t, 200, "Pupil Sept")
	if len(searchBucket(t, endpoint)) == 0 || len(testkit.Search(t, othersFolder, seventh)) == 0 {
		t.Error("before the erasure, the search finds nothing")
	}

	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 200)
	if found := searchBucket(t, endpoint); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
	other.server.Catalog.Changed("a") // A server hears this in a notice.
	testkit.Eventually(t, "the other ingester to forget the person", func() bool {
		testkit.Check(t, other.server.Catalog.Flush(t.Context()))
		return len(testkit.Search(t, othersFolder, seventh)) == 0
	})
	other.ask("GET /people/trainee-7/data", "").Is(t, 404)
	if left, _ := other.Sessions(); fmt.Sprint(left) != "[b]" {
		t.Errorf("left: %v", left)
	}
}

func searchBucket(t *testing.T, endpoint string) (found []string) {
	client, err := minio.New(endpoint[len("http://"):], &minio.Options{Creds: credentials.NewEnvAWS()})
	testkit.Check(t, err)
	for listed := range client.ListObjects(t.Context(), "drives", minio.ListObjectsOptions{Recursive: true}) {
		testkit.Check(t, listed.Err)
		object, err := client.GetObject(t.Context(), "drives", listed.Key, minio.GetObjectOptions{})
		testkit.Check(t, err)
		data, err := io.ReadAll(object)
		testkit.Check(t, err)
		if seventh.MatchString(listed.Key) || testkit.Holds(data, seventh) {
			found = append(found, listed.Key)
		}
	}
	return found
}
