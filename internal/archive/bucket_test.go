//go:build outside

package archive_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/catalog"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// machine is an ingester with locks of its own, whose requests a test can hold.
type machine struct {
	*rig.Ingester
	// before sees each request, and returns false to refuse it.
	before atomic.Pointer[func(*http.Request) bool]
}

func machines(t *testing.T, endpoint string) (a, b *machine) {
	idle := rig.NewIdle(t)
	url, both := "s3://drives/"+rand.Text(), []*machine{{}, {}}
	for _, m := range both {
		proxy := testkit.Proxy(t, endpoint, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
			if before := m.before.Load(); before != nil && !(*before)(r) {
				w.WriteHeader(http.StatusForbidden)
			} else {
				pass.ServeHTTP(w, r)
			}
		})
		st, err := store.OpenBucket(t.Context(), blob.Bucket{URL: url, Endpoint: proxy}, t.TempDir())
		testkit.Check(t, err)
		m.Ingester = idle.InStore(st)
	}
	return both[0], both[1]
}

// overtake runs slow until it is about to write events.json, and then fast from
// start to end. So the older file lands on the newer result.
func (m *machine) overtake(slow, fast func(), thenDies bool) {
	var held, dead atomic.Bool
	m.before.Store(new(func(r *http.Request) bool {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/events.json") && !held.Swap(true) {
			fast()
			dead.Store(thenDies)
			return true
		}
		return !dead.Load()
	}))
	slow()
	m.before.Store(nil)
}

func TestIngestersOnOneBucket(t *testing.T) {
	t.Parallel()
	endpoint := testkit.SeaweedFS(t)
	for name, test := range map[string]func(*testing.T, *machine, *machine){
		"crossed seals": crossedSeals, "a seal that dies": aSealThatDies, "a batch is completed": aBatchIsCompleted,
		"each request fails": eachRequestFails, "requests": requests,
	} {
		t.Run(name, func(t *testing.T) {
			a, b := machines(t, endpoint)
			test(t, a, b)
		})
	}
}

func (m *machine) note(t *testing.T, text string) {
	if err := m.Edit(t.Context(), "a", journal.Edit{Correction: journal.Correction{Note: &journal.Note{T: 1, Text: text}}}); err != nil {
		t.Error(err)
	}
}

// sealed checks the files as they are, since Load would mend them.
func (m *machine) sealed(t *testing.T, edits int) {
	t.Helper()
	info, err := m.Store().ReadSession("a")
	testkit.Check(t, err)
	if found := m.Verify("a"); len(found) > 0 || info.Status != tacho.Complete || info.Samples != 300 || info.Inputs.Edits != edits {
		t.Errorf("it is %s, with %d samples and %d edits: %v", info.Status, info.Samples, info.Inputs.Edits, found)
	}
}

// The first ingester's events.json lands last, and the second's session.json.
func crossedSeals(t *testing.T, a, b *machine) {
	drive := testkit.Drive("a", 300, 1)
	for round, first := range []func(){func() { a.Deliver(t, drive) }, func() { a.note(t, "first") }} {
		var second sync.WaitGroup
		var sawSession atomic.Bool
		atSession, firstWrote, secondDone := make(chan struct{}), make(chan struct{}), make(chan struct{})
		b.before.Store(new(func(r *http.Request) bool {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/session.json") && !sawSession.Swap(true) {
				close(atSession)
				<-firstWrote
			}
			return true
		}))
		var stage atomic.Int32
		a.before.Store(new(func(r *http.Request) bool {
			switch put := r.Method == http.MethodPut; {
			case put && strings.HasSuffix(r.URL.Path, "/events.json") && stage.CompareAndSwap(0, 1):
				second.Go(func() { b.note(t, "second"); close(secondDone) })
				<-atSession
			case put && strings.HasSuffix(r.URL.Path, "/session.json"):
				stage.CompareAndSwap(1, 2)
			case stage.CompareAndSwap(2, 3):
				close(firstWrote)
				<-secondDone
			}
			return true
		}))
		first()
		second.Wait()
		a.sealed(t, 1+2*round)
	}
}

func aSealThatDies(t *testing.T, a, b *machine) {
	drive := testkit.Drive("a", 300, 1)
	a.overtake(func() { a.Deliver(t, drive) }, func() { b.note(t, "second") }, true)
	if len(b.Verify("a")) == 0 {
		t.Fatal("the older file did not land")
	}
	b.Deliver(t, drive) // as it was never acknowledged
	b.sealed(t, 1)
}

// The count of inputs stays the same, and yet the first result is out of date.
func aBatchIsCompleted(t *testing.T, a, b *machine) {
	drive := testkit.Drive("a", 300, 1)
	cut := testkit.Cut(drive, testkit.Every(200))[0]
	cut.Last, cut.Interrupted = true, true
	a.overtake(func() { a.Deliver(t, cut) }, func() { b.Deliver(t, drive) }, false)
	b.sealed(t, 0)
}

// Whichever request fails up to an edit's save, a drive that goes on is not
// sealed, and the edits that are reported as saved are those that are.
func eachRequestFails(t *testing.T, a, b *machine) {
	batches := testkit.Cut(testkit.Drive("a", 300, 1), testkit.Every(200))
	b.Deliver(t, batches[0])
	edits := 0
	for n, left := int32(1), new(atomic.Int32); left.Load() <= 0; n++ {
		left.Store(n)
		a.before.Store(new(func(*http.Request) bool { return left.Add(-1) != 0 }))
		if r, err := a.Load(t.Context(), "a", session.Everything); err == nil && r.Session.Status != tacho.Recording {
			t.Fatalf("request %d: read as %s", n, r.Session.Status)
		}
		if a.Edit(t.Context(), "a", journal.Edit{Name: new("renamed")}) == nil {
			edits++
		}
		if _, err := b.Store().ReadSession("a"); err == nil {
			t.Fatalf("request %d: sealed", n)
		}
		if edits == 2 { // each edit adds requests, so stop at the second
			break
		}
	}
	b.Deliver(t, batches[1])
	b.sealed(t, edits)
}

func requests(t *testing.T, a, b *machine) {
	var count atomic.Int32
	a.before.Store(new(func(*http.Request) bool { count.Add(1); return true }))
	var costs []int32
	for _, b := range testkit.Cut(testkit.Drive("a", 1000, 1), testkit.Every(100)) {
		a.Deliver(t, b)
		costs = append(costs, count.Swap(0))
	}
	if t.Log(costs); costs[1] != costs[8] || costs[8] > 10 {
		t.Errorf("the batches of a drive cost %v requests", costs)
	}

	condition, err := a.Inspect("a")
	testkit.Check(t, err)
	if cost := count.Swap(0); condition != archive.UpToDate || cost > 4 {
		t.Errorf("a sweep finds the session to be %v, and costs %d requests", condition, cost)
	}

	source := catalog.SourceOf(b.Archive)
	b.before.Store(a.before.Load())
	for _, batch := range testkit.Cut(testkit.Drive("b", 1000, 1), testkit.Every(100))[:4] {
		a.Deliver(t, batch)
		count.Store(0)
		source.Stamp("b")
		_, err := source.Summary("b")
		testkit.Check(t, err)
		if cost := count.Load(); batch.Seq > 0 && cost > 6 {
			t.Errorf("a catalog's update after batch %d costs %d requests", batch.Seq, cost)
		}
	}
}

func TestAVideoAndItsDriveMayComeToTwoMachinesInEitherOrder(t *testing.T) {
	t.Parallel()
	testkit.OnEachS3Server(t, func(t *testing.T, endpoint string) {
		uploader, ingester := machines(t, endpoint)
		checkEarlyVideos(t, uploader.Ingester, ingester.Ingester)

		attachEarly(t, uploader.Ingester, "never")
		later := time.Now().Add(time.Hour)
		// Some servers go on listing a folder that is empty, so the objects are counted.
		for _, want := range []int{3, 0} {
			edits, files, err := ingester.Store().StaleUploads("never", later)
			if err != nil || len(edits)+len(files) != want {
				t.Errorf("the bucket has %q and %q, want %d objects; %v", edits, files, want, err)
			}
			testkit.Check(t, ingester.ExpireEarly("never", later))
		}
	})
}
