//go:build outside

package api_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// officesOn returns what opens one new store in a bucket, as one more ingester with a folder of its own.
func officesOn(t *testing.T, endpoint string) func(local string) *office {
	bucket := blob.Bucket{URL: "s3://drives/" + rand.Text(), Endpoint: endpoint}
	idle := rig.NewIdle(t)
	return func(local string) *office {
		files, err := store.OpenBucket(t.Context(), bucket, local)
		testkit.Check(t, err)
		return newOffice(t, idle.InStore(files))
	}
}

func TestSeatsAndLoginsInABucketHoldOnAnotherIngester(t *testing.T) {
	t.Parallel()
	open := officesOn(t, testkit.MinIO(t))
	o, other := open(t.TempDir()), open(t.TempDir())
	o.must("PUT /people/trainee-7", `{"name":"Trainee 7"}`)
	testkit.Check(t, o.Roster().Seat("Rig 1/left", "trainee-7", time.UTC))
	drive := testkit.Drive("seated", 200, 1)
	drive.Session.Driver = ""
	drive.Session.Rig = "Rig 1/left"
	drive.Session.StartedAt = time.Now()
	drive.Last = true
	other.Deliver(t, drive)
	o.ask("GET /sessions/seated", "").Is(t, 200, `"driver":"Trainee 7"`)

	token, _ := access.NewToken("phone", access.Viewer)
	testkit.Check(t, o.server.Tokens.Add(token))
	loginsAt := func(at *office) *access.Logins {
		gate := access.NewGate(at.server.Tokens.List, rig.Quiet)
		gate.Reread()
		return access.NewLogins(at.Store().Blobs(), gate)
	}
	here, there := loginsAt(o), loginsAt(other)
	login, err := here.Start(token)
	testkit.Check(t, err)
	if got, holds := there.Check(login); !holds || got.Name != token.Name {
		t.Fatalf("the other ingester takes the login for %+v", got)
	}
	testkit.Check(t, here.End(login))
	testkit.Eventually(t, "the login to end on the other ingester", func() bool {
		_, holds := there.Check(login)
		return !holds
	})
}

func TestAnErasureInABucketReachesAnotherIngester(t *testing.T) {
	t.Parallel()
	endpoint := testkit.MinIO(t)
	open := officesOn(t, endpoint)
	othersFolder := t.TempDir()
	o, other := open(t.TempDir()), open(othersFolder)
	o.enrol()
	o.drive("a", "Pupil Sept")
	o.drive("trainee-7-town", "Trainee 7")
	o.drive("b", "Trainee 8")
	o.must("PATCH /sessions/b", `{"name":"Behind Trainee 7"}`)
	o.must("PUT /sessions/a/attachments/consent", "Signed by Trainee 7")
	other.ask("GET /sessions", "").Is(t, 200, "Pupil Sept")
	if len(searchBucket(t, endpoint)) == 0 || len(testkit.Search(t, othersFolder, seventh)) == 0 {
		t.Error("before the erasure, the search finds nothing")
	}

	o.ask("DELETE /people/trainee-7?purge=true", "").Is(t, 200)
	if found := searchBucket(t, endpoint); len(found) > 0 {
		t.Errorf("the person is still in %q", found)
	}
	for _, id := range []string{"a", "trainee-7-town", "b"} {
		other.server.Catalog.Changed(id) // A server hears this in a notice.
	}
	testkit.Eventually(t, "the other ingester to forget the person", func() bool {
		testkit.Check(t, other.server.Catalog.Flush(t.Context()))
		return len(testkit.Search(t, othersFolder, seventh)) == 0
	})
	other.ask("GET /people/trainee-7/data", "").Is(t, 404)
	other.ask("GET /sessions/trainee-7-town", "").Is(t, 410)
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
