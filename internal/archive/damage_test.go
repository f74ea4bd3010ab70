package archive_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

// A corruption returns a file's new content, or nil to delete it.
var corruptions = map[string]struct {
	spoil  func([]byte) []byte
	report string
}{
	"torn tail": {func(b []byte) []byte { return b[:len(b)-9] }, "is damaged"},
	"emptied":   {func([]byte) []byte { return []byte{} }, "is damaged"},
	"flipped byte": {func(b []byte) []byte {
		b[len(b)/2+bytes.IndexAny(b[len(b)/2:], "12345678")] ^= 1 // so JSON stays JSON
		return b
	}, "is damaged"},
	"missing file": {func([]byte) []byte { return nil }, "is missing"},
	"newer version": {func(b []byte) []byte {
		if b[0] == '{' {
			b[bytes.IndexByte(b, '/')+1] = '9' // the format comes first
			return b
		}
		b[4] = 9
		return b
	}, "is from a newer Tacho: it has the format"},
}

// What mends each file. In every case but a newer derived file, the session is
// served whole meanwhile, and so is its neighbour.
const (
	byRebuild = "a rebuild"
	byResend  = "sending the drive again"
	byBackup  = "only a backup"
)

var mendedBy = map[string]string{
	"session.json": byRebuild, "curves.bin": byRebuild, "events.json": byRebuild, "performance.json": byRebuild, "drive.json": byRebuild,
	"batches/00000001.batch": byResend, "batches/00000002.batch": byResend, "journal/00000001.json": byBackup,
}

func spoil(t *testing.T, path string, corruption string) {
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	if data = corruptions[corruption].spoil(data); data == nil {
		testkit.Check(t, os.Remove(path))
	} else {
		testkit.Check(t, os.WriteFile(path, data, 0o600))
	}
}

type damaged struct {
	*rig.Ingester
	reader  *archive.Archive // read-only, so it mends nothing
	batches []*tacho.Batch
	want    string
}

func newDamaged(t *testing.T, service func(string, disk.FS) *rig.Ingester) damaged {
	d := testkit.NewDisk(t)
	s := damaged{Ingester: service(d.Dir, d), batches: testkit.Cut(testkit.Drive("a", 900, 1), testkit.Every(300))}
	for _, b := range append(s.batches, testkit.Drive("neighbour", 50, 2)) {
		s.Deliver(t, b)
	}
	testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Driver: new("d-12345")}))
	st, err := store.OpenReadOnly(d.Dir)
	testkit.Check(t, err)
	s.reader = archive.New(st, nil, rig.Quiet)
	s.want, err = s.served(t, "a")
	testkit.Check(t, err)
	return s
}

func (s damaged) served(t *testing.T, id string) (string, error) {
	r, err := s.reader.Load(t.Context(), id, session.Everything)
	if err != nil {
		return "", err
	}
	return rig.Essence(t, r), nil
}

func TestCorruptions(t *testing.T) {
	t.Parallel()
	service := rig.NewIdle(t).InFolder
	for file, mend := range mendedBy {
		for name, c := range corruptions {
			t.Run(file+"/"+name, func(t *testing.T) {
				s, path := newDamaged(t, service), "sessions/a/"+file
				spoil(t, s.Store().Blobs().LocalPath(path), name)
				if found := s.reader.Verify("a"); len(found) != 1 || !strings.HasPrefix(found[0].Error(), path+" "+c.report) {
					t.Errorf("verify reports %v", found)
				}
				newer := name == "newer version"
				if got, err := s.served(t, "a"); newer && mend == byRebuild && file != "drive.json" {
					if !errors.Is(err, blob.ErrNewer) || !strings.Contains(err.Error(), "/9") {
						t.Errorf("a newer file gives %v", err)
					}
				} else if got != s.want {
					t.Errorf("the session is not served whole: %v", err)
				}
				if _, err := s.served(t, "neighbour"); err != nil || len(s.reader.Verify("neighbour")) > 0 {
					t.Errorf("the neighbour: %v", err)
				}
				s.checkMending(t, path, map[bool]string{true: byBackup, false: mend}[newer])
			})
		}
	}
}

func (s damaged) checkMending(t *testing.T, path, mend string) {
	before := testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions/a"))
	_, err := s.Rebuild(t.Context(), "a", archive.Rebuild{})
	if after := testkit.Snapshot(t, s.Store().Blobs().LocalPath("sessions/a")); mend != byRebuild && (err == nil || !maps.Equal(before, after)) {
		t.Errorf("a rebuild without %s gave %v, or changed files", path, err)
	}
	if mend == byResend {
		for _, b := range s.batches {
			s.Deliver(t, b)
		}
	}
	if got, _ := s.served(t, "a"); mend != byBackup && (got != s.want || len(s.reader.Verify("a")) > 0) {
		t.Errorf("after %s: %v, %v", mend, err, s.reader.Verify("a"))
	}
}

func TestWithABatchAndItsCurvesLostTheRestSurvives(t *testing.T) {
	t.Parallel()
	s := newDamaged(t, rig.NewIdle(t).InFolder)
	spoil(t, s.Store().Blobs().LocalPath(store.BatchPath("a", 1)), "flipped byte")
	spoil(t, s.Store().Blobs().LocalPath(store.CurvesPath("a", "")), "torn tail")
	r, err := s.Load(t.Context(), "a", session.Everything)
	testkit.Check(t, err)
	if _, invented := r.Trainee.Curves[0].At(s.batches[1].Times[5]); invented || r.Session.Status != tacho.Interrupted || r.Session.Samples != 600 ||
		!strings.Contains(strings.Join(r.Session.Warnings, ""), "00000001.batch is damaged") || len(s.Verify("a")) != 2 {
		t.Errorf("%+v", r.Session)
	}
	if err := s.Batches("a", func(*tacho.Batch) error { return nil }); !errors.Is(err, blob.ErrDamaged) {
		t.Errorf("reading the samples gave %v", err)
	}
}

func TestVerifyChecksCurvesAgainstSamplesAndVideos(t *testing.T) {
	t.Parallel()
	s := newDamaged(t, rig.NewIdle(t).InFolder)
	video, err := os.Open(testkit.TinyVideo())
	testkit.Check(t, err)
	defer video.Close()
	link, err := s.AttachVideo(t.Context(), "a", archive.Editor{}, journal.Video{Name: "main"}, video)
	testkit.Check(t, err)
	r, err := s.Load(t.Context(), "a", session.Everything)
	testkit.Check(t, err)
	wrong := slices.Clone(r.Trainee.Curves[0].Runs[0])
	wrong[3].V = 500
	r.Trainee.Curves[0].Runs = append([]curves.Run{wrong}, r.Trainee.Curves[0].Runs[1:]...)
	files, err := store.EncodeResult(r) // with checksums that are right
	testkit.Check(t, err)
	testkit.Check(t, s.Store().WriteResult(files))
	if found := s.Verify("a"); len(found) != 1 || !strings.Contains(found[0].Error(), "curves.bin is damaged: steering is") {
		t.Errorf("%v", found)
	}
	spoil(t, s.Store().Blobs().LocalPath("sessions/a/videos/"+link.SHA256+".webm"), "torn tail")
	if found := s.Verify("a"); len(found) != 1 || !strings.Contains(found[0].Error(), ".webm is damaged") {
		t.Errorf("%v", found)
	}
}

func TestASessionThatLostSamplesCanBeRenamedAndDeleted(t *testing.T) {
	t.Parallel()
	for _, corruption := range []string{"flipped byte", "missing file"} {
		s := newDamaged(t, rig.NewIdle(t).InFolder)
		spoil(t, s.Store().Blobs().LocalPath(store.BatchPath("a", 1)), corruption)
		for _, deleted := range []bool{true, false} {
			testkit.Check(t, s.Edit(t.Context(), "a", journal.Edit{Name: new("new"), Deleted: &deleted}))
			if r, err := s.Load(t.Context(), "a", session.Everything); err != nil || r.Session.Name != "new" || (r.Session.Status == tacho.Deleted) != deleted {
				t.Fatalf("%s: %+v, %v", corruption, r, err)
			}
		}
		if got, _ := s.served(t, "a"); got != s.want || !errors.Is(s.Edit(t.Context(), "a", journal.Edit{Scenario: new("x")}), archive.ErrInputsLost) {
			t.Errorf("%s: the last good result did not stay", corruption)
		}
	}
}

func TestAReaderNeverWritesOverABetterResult(t *testing.T) {
	t.Parallel()
	s := newDamaged(t, rig.NewIdle(t).InFolder)
	spoil(t, s.Store().Blobs().LocalPath(store.BatchPath("a", 1)), "missing file")
	spoil(t, s.Store().Blobs().LocalPath(store.CurvesPath("a", "")), "missing file")
	before := derivedFiles(t, s.Ingester)
	if info := load(t, s.Ingester, "a").Session; info.Samples != 600 || !maps.Equal(before, derivedFiles(t, s.Ingester)) {
		t.Errorf("%d samples are served, or the files have changed", info.Samples)
	}
}

func TestAResumedDriveAsksForABatchThatWasDamaged(t *testing.T) {
	t.Parallel()
	for _, damagedSeq := range []int{1, 2} {
		idle := rig.NewIdle(t)
		s := idle.InFolder(t.TempDir(), disk.OS{})
		batches := testkit.Cut(testkit.Drive("a", 1200, 1), testkit.Every(200))
		deliverAll(t, s, batches[:2])
		_, err := s.Refresh(t.Context(), "a", archive.StopWaiting)
		testkit.Check(t, err)
		s.Deliver(t, batches[2])
		spoil(t, s.Store().Blobs().LocalPath(store.BatchPath("a", damagedSeq)), "flipped byte")
		deliverAll(t, s, batches[3:])
		if n := idle.Notice(t, "a", "d1"); n.Status != tacho.Interrupted || n.Batches != damagedSeq || n.Samples != 1000 {
			t.Errorf("the sampler is told %+v", n)
		}
		s.Deliver(t, batches[damagedSeq])
		if n := idle.Notice(t, "a", "d1"); n.Status != tacho.Complete || len(s.Verify("a")) > 0 {
			t.Errorf("after it was sent again: %+v, %v", n, s.Verify("a"))
		}
	}
}

func TestANoticeCountsNoBatchThatARestoreHasTakenAway(t *testing.T) {
	t.Parallel()
	idle := rig.NewIdle(t)
	s := idle.InFolder(t.TempDir(), disk.OS{})
	batches := testkit.Cut(testkit.Drive("a", 1200, 1), testkit.Every(200))
	deliverAll(t, s, batches[:2])
	testkit.Check(t, os.RemoveAll(s.Store().Blobs().LocalPath("sessions/a")))
	s.Deliver(t, batches[2])
	if n := idle.Notice(t, "a", "d1"); n.Batches != 0 {
		t.Errorf("the sampler is told %+v", n)
	}
	deliverAll(t, s, batches)
	if n := idle.Notice(t, "a", "d1"); n.Status != tacho.Complete || len(s.Verify("a")) > 0 {
		t.Errorf("after it was sent again: %+v, %v", n, s.Verify("a"))
	}
}
