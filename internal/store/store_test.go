package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t testing.TB, dir string) *Store {
	s, err := Open(dir, disk.OS{})
	testkit.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestRefusedBatchesStayWithinTheCap(t *testing.T) {
	s := open(t, t.TempDir())
	s.refusedCap = 10_000
	for i := range 20 {
		testkit.Check(t, s.KeepRefused("../x", Refusal{Reason: fmt.Sprint("reason ", i), Body: fmt.Appendf(make([]byte, 1000), "%d", i)}))
	}
	total, kept := 0, testkit.Snapshot(t, s.blobs.LocalPath(refusedDir))
	for name, content := range kept {
		if total += len(content); !strings.HasPrefix(name, "_invalid.") || !strings.Contains(content, "reason ") {
			t.Errorf("%s: %.80s", name, content)
		}
	}
	if total > 10_000 || total < 8000 {
		t.Errorf("%d bytes are kept", total)
	}
}

func TestABatchFromBeforeScenesKeepsItsOwnIdeaOfChildren(t *testing.T) {
	body := `{"format":1,"session":{"id":"a","started_at":"2026-01-05T09:00:00Z","fork":true},"t_us":[7],"children":2}`
	file := func(flags byte) []byte {
		return append([]byte{flags, 1, 0, 0, 0}, body...)
	}
	if b, err := decodeBatch("f", file(0), wire.Message.Decode); err != nil || b.Times[0] != 7 {
		t.Error(err)
	}
	if _, err := decodeBatch("f", file(flagScene), wire.Message.Decode); !errors.Is(err, blob.ErrDamaged) {
		t.Error(err)
	}
}

// The fuzzer supplies a file's body, and gets a right checksum for free.
func FuzzBinaryFiles(f *testing.F) {
	drive := testkit.Drive("a", 30, 1)
	m, err := wire.Encode(drive)
	testkit.Check(f, err)
	f.Add(append([]byte{flagProtobuf, 30, 0, 0, 0}, m.Body...))
	c := curves.Fit(drive.Columns[0].Channel, tacho.DefaultMaxGap, drive.Times, drive.Columns[0].Values)
	data, err := encodeCurves(session.Track{Curves: []curves.Curve{c}}, session.Track{ID: "van", Curves: []curves.Curve{c}})
	testkit.Check(f, err)
	for n := len(data) - 4; n >= 5; n -= 7 {
		f.Add(data[5:n])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, batchErr := decodeBatch("f", body, wire.Message.Decode)
		file, curvesErr := parseCurveFile("f", curvesFormat.Wrap(body))
		if curvesErr == nil {
			_, curvesErr = file.curves("f", new(session.Info), session.Everything)
		}
		for _, err := range []error{batchErr, curvesErr} {
			if err != nil && !errors.Is(err, blob.ErrDamaged) && !errors.Is(err, blob.ErrNewer) {
				t.Errorf("an error of no known kind: %v", err)
			}
		}
	})
}
