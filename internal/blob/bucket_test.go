//go:build outside

package blob

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func newBucket(endpoint string) Bucket {
	return Bucket{URL: "s3://drives/" + rand.Text() + "/a b", Endpoint: endpoint}
}

func openBucket(t *testing.T, a Bucket) *Store {
	t.Helper()
	s, err := OpenBucket(t.Context(), a, t.TempDir())
	testkit.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestOnABucket(t *testing.T) {
	testkit.OnEachS3Server(t, testBucket)
}

func testBucket(t *testing.T, endpoint string) {
	testContract(t, func(t *testing.T) func() *Store {
		a := newBucket(endpoint)
		return func() *Store { return openBucket(t, a) }
	})
	for name, test := range map[string]func(*testing.T, string){
		"no conditional writes": noConditionalWrites, "opening": opening, "faults": faults, "silence": silence,
		"unfinished uploads": unfinishedUploads, "many folders": manyFolders,
		"one write a second": oneWriteASecond,
	} {
		t.Run(name, func(t *testing.T) { test(t, endpoint) })
	}
}

func noConditionalWrites(t *testing.T, endpoint string) {
	// A signed header cannot be stripped unnoticed, so the proxy signs anew.
	behind := openBucket(t, newBucket(endpoint)).bucket.client
	a := newBucket(testkit.Proxy(t, endpoint, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Header.Get("If-None-Match") != "" {
			signed, err := behind.PresignedPutObject(r.Context(), "drives", strings.TrimPrefix(r.URL.Path, "/drives/"), time.Minute)
			if err != nil {
				t.Error(err)
			}
			r.Header, r.URL, r.Host = http.Header{}, signed, signed.Host
		}
		pass.ServeHTTP(w, r)
	}))
	if _, err := OpenBucket(t.Context(), a, t.TempDir()); !strings.Contains(fmt.Sprint(err), "ignores conditional writes") {
		t.Error(err)
	}
}

func opening(t *testing.T, endpoint string) {
	a := newBucket(endpoint)
	for address, want := range map[Bucket]string{a: "no Tacho data", {URL: "s3://absent", Endpoint: endpoint}: "bucket does not exist"} {
		if _, err := OpenBucketReadOnly(t.Context(), address, "main"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", address.URL, err)
		}
	}
	openBucket(t, a)
	s, err := OpenBucketReadOnly(t.Context(), a, "main")
	testkit.Check(t, err)
	defer s.Close()
	if s.SaveAndWait("a", nil, Create) == nil {
		t.Error("a reader wrote")
	}
	s.bucket.name = "absent"
	_, existsErr := s.Exists("a")
	_, listErr := s.ListAll("a", "b", "c")
	_, openErr := s.OpenFile("a")
	for _, err := range []error{existsErr, listErr, openErr} {
		if IsLost(err) || !errors.Is(err, ErrUnreachable) {
			t.Errorf("a missing bucket gave %v", err)
		}
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
	if _, err := OpenBucket(t.Context(), a, t.TempDir()); !strings.Contains(fmt.Sprint(err), "AWS_SECRET_ACCESS_KEY") || strings.Contains(err.Error(), "wrong-secret") {
		t.Error(err)
	}
}

type fault func(w http.ResponseWriter, r *http.Request, pass http.Handler)

func faults(t *testing.T, endpoint string) {
	var next atomic.Pointer[fault]
	var times atomic.Int32
	a := newBucket(testkit.Proxy(t, endpoint, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if times.Add(-1) >= 0 {
			(*next.Load())(w, r, pass)
		} else {
			pass.ServeHTTP(w, r)
		}
	}))
	s := openBucket(t, a)
	arm := func(n int32, f fault) { next.Store(&f); times.Store(n) }
	loseAnswer := func(_ http.ResponseWriter, r *http.Request, pass http.Handler) {
		pass.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
	conflict := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, "<Error><Code>ConditionalRequestConflict</Code></Error>")
	}
	for i, f := range []fault{loseAnswer, conflict} {
		for _, taken := range []bool{false, true} { // by the same bytes, from another write
			arm(1, f)
			if err := s.SaveAndWait(fmt.Sprint("a/", i), noise(100), Create); (err != nil) != taken || errors.Is(err, ErrUnreachable) {
				t.Errorf("fault %d, taken %v: %v", i, taken, err)
			}
		}
	}
	for name, f := range map[string]fault{
		"a proxy's 404": func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) },
		"half a body": func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
			full := httptest.NewRecorder()
			pass.ServeHTTP(full, r)
			for key, values := range full.Header() {
				w.Header()[key] = values
			}
			_, _ = w.Write(full.Body.Bytes()[:10])
		},
	} {
		arm(maxTries, f)
		if _, err := s.Read("a/0"); IsLost(err) || errors.Is(err, io.ErrUnexpectedEOF) || !errors.Is(err, ErrUnreachable) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if arm(maxTries, conflict); s.Check() == nil || s.Check() != nil {
		t.Error("Check does not follow the server")
	}
	arm(5, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			loseAnswer(w, r, pass)
		}
		pass.ServeHTTP(w, r)
	})
	testkit.Check(t, s.VerifyFile("a/large", keep(t, s, "a/large", noise(partSize+1)).SHA256))
}

func silence(t *testing.T, endpoint string) {
	a := newBucket(testkit.Proxy(t, endpoint, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }))
	a.timeout = 20 * time.Millisecond
	if _, err := OpenBucket(t.Context(), a, t.TempDir()); !strings.Contains(fmt.Sprint(err), errTimeout.Error()) {
		t.Error(err)
	}
}

func unfinishedUploads(t *testing.T, endpoint string) {
	// The writer is cut off before it can finish or abort an upload.
	a := newBucket(testkit.Proxy(t, endpoint, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Query().Has("uploadId") && r.Method != http.MethodPut {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		pass.ServeHTTP(w, r)
	}))
	writer := openBucket(t, a)
	for _, id := range []string{"a", "ab"} {
		upload, err := writer.Receive(Owner{}, bytes.NewReader(noise(10)))
		testkit.Check(t, err)
		if writer.Keep("main/"+id+"/videos/v.webm", upload) == nil {
			t.Fatal("the upload finished")
		}
	}

	a.Endpoint = endpoint
	s := openBucket(t, a)
	testkit.Check(t, s.Remove("main/a"))
	b := s.bucket
	for id, want := range map[string]int{"a": 0, "ab": 1} {
		left, err := b.client.ListMultipartUploads(t.Context(), b.name, b.key("main/"+id+"/videos/v.webm"), "", "", deep, pageSize)
		if err != nil || len(left.Uploads) != want {
			t.Errorf("%s has %+v: %v", id, left.Uploads, err)
		}
	}
}

// More folders than fit a page are all listed, and compared in a few requests.
func manyFolders(t *testing.T, endpoint string) {
	const folders = pageSize + 50
	var requests atomic.Int32
	a := newBucket(endpoint)
	writer := openBucket(t, a)
	var saving sync.WaitGroup
	for i := range folders {
		saving.Add(1)
		writer.Save(fmt.Sprintf("main/s%d/part/0", i), nil, Replace, func(err error) {
			if err != nil {
				t.Error(err)
			}
			saving.Done()
		})
	}
	saving.Wait()
	a.Endpoint = testkit.Proxy(t, endpoint, func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		requests.Add(1)
		pass.ServeHTTP(w, r)
	})
	s := openBucket(t, a)
	requests.Store(0)
	stamper := s.NewStamper("main", "part")
	testkit.Check(t, stamper.Survey())
	ids, err := s.List("main")
	testkit.Check(t, err)
	stamps := map[string]bool{}
	for _, id := range ids {
		stamps[stamper.Stamp(id)] = true
	}
	if len(ids) != folders || len(stamps) != folders || requests.Load() != 4 {
		t.Errorf("%d folders with %d stamps, in %d requests", len(ids), len(stamps), requests.Load())
	}
}
