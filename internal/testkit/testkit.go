// Package testkit holds what the tests of several packages share. Nothing in
// the product imports it.
package testkit

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// Root returns the root folder of the project.
func Root() string { return root }

// It is found from a test's own folder, since -trimpath hides the source's.
var root = func() string {
	dir, _ := os.Getwd() // without it, the files that tests look for are reported missing
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testkit")); err == nil {
			break
		}
	}
	return dir
}()

// Shared returns the path of a real recording in the folder "shared" beside
// the project, and skips the test where it is absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the real recording ../shared/%s is not here", name)
	}
	return path
}

// Check fails the test at once on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done returns true, and fails after a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Header returns a valid session header.
func Header(id string) tacho.Session {
	return tacho.Session{ID: id, Drive: "d1", Driver: "d-17", Scenario: "town", StartedAt: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)}
}

// ReadCSV reads a clean file in Tacho's CSV form as one batch of any size,
// without the product's reader, so that tests can judge that reader by it.
func ReadCSV(t testing.TB, path string) *tacho.Batch {
	t.Helper()
	f, err := os.Open(path)
	Check(t, err)
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	Check(t, err)
	number := func(cell string) float64 {
		if cell == "" {
			return math.NaN()
		}
		v, err := strconv.ParseFloat(cell, 64)
		Check(t, err)
		return v
	}
	b := &tacho.Batch{Session: Header("file"), Last: true}
	for _, row := range rows[1:] {
		b.Times = append(b.Times, tacho.FromSeconds(number(row[0])))
	}
	for j, name := range rows[0] {
		column, state := tacho.Column{Channel: tacho.DefaultChannel(name)}, ""
		for i, row := range rows[1:] {
			if tacho.IsStandard(name) {
				column.Values = append(column.Values, number(row[j]))
			} else if name == tacho.Gear && row[j] != "" && row[j] != state {
				state = row[j]
				b.Events = append(b.Events, tacho.Event{T: b.Times[i], Channel: name, Value: state})
			}
		}
		if column.Values != nil {
			b.Columns = append(b.Columns, column)
		}
	}
	return b
}

// givenAddresses has those that FreeAddress has tried, whose servers may not have started yet.
var givenAddresses sync.Map

// FreeAddress returns a loopback address that nothing listens on. Its port is
// below those that systems hand out, so that it stays free for a server that a
// test starts, kills and starts again.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := "127.0.0.1:" + strconv.Itoa(10_000+rand.IntN(20_000))
		if _, wasGiven := givenAddresses.LoadOrStore(address, true); wasGiven {
			continue
		}
		l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		if err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

// DeadURL returns the address of a broker that is down.
func DeadURL(t testing.TB) string { return "nats://" + FreeAddress(t) }
