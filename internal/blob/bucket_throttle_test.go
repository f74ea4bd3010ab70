//go:build outside

package blob

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// throttle is a proxy that allows one write a second to each key, and answers 429 to the others.
type throttle struct {
	refused atomic.Int32

	mu        sync.Mutex
	lastWrite map[string]time.Time // by the request's path
}

func (th *throttle) handle(w http.ResponseWriter, r *http.Request, pass http.Handler) {
	if r.Method == http.MethodPut && !th.allows(r.URL.Path) {
		th.refused.Add(1)
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, "<Error><Code>TooManyRequests</Code></Error>")
		return
	}
	pass.ServeHTTP(w, r)
}

func (th *throttle) allows(key string) bool {
	th.mu.Lock()
	defer th.mu.Unlock()
	if time.Since(th.lastWrite[key]) < time.Second {
		return false
	}
	th.lastWrite[key] = time.Now()
	return true
}

func oneWriteASecond(t *testing.T, endpoint string) {
	const machines = 4
	th := &throttle{lastWrite: map[string]time.Time{}}
	address := newBucket(testkit.Proxy(t, endpoint, th.handle))
	stores := make([]*Store, machines)
	together := func(what string, do func(i int) error) {
		t.Helper()
		var running sync.WaitGroup
		errs := make([]error, machines)
		for i := range machines {
			running.Go(func() { errs[i] = do(i) })
		}
		running.Wait()
		for _, err := range errs {
			if err != nil {
				t.Fatalf("%s: %v", what, err)
			}
		}
		if th.refused.Swap(0) == 0 {
			t.Errorf("%s: no write was throttled", what)
		}
	}

	together("opening", func(i int) error {
		s, err := OpenBucket(t.Context(), address, t.TempDir())
		if err == nil {
			t.Cleanup(s.Close)
		}
		stores[i] = s
		return err
	})
	together("writing one key", func(i int) error { return stores[i].SaveAndWait("a/b", fmt.Append(nil, i), Replace) })

	// A health check does not wait for its turn, so each is refused at most once.
	const checks = 3 * machines
	for i := range checks {
		s := stores[i%machines]
		s.bucket.lastGoodPut.Store(nil)
		testkit.Check(t, s.Check())
	}
	if refused := th.refused.Load(); refused == 0 || refused > checks {
		t.Errorf("%d checks were refused %d times", checks, refused)
	}
	if stores[0].bucket.wasProbedSince(t.Context(), time.Now().Add(time.Minute)) {
		t.Error("an old probe passes for a new one")
	}
}
