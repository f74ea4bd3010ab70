package store

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// storeScene stores a scene.bin whose road user n is there from second 10n to 10n+5.
// Its last three samples have the same time.
func storeScene(t *testing.T, s *Store, id string, roadUsers int) *session.Info {
	info := &session.Info{}
	info.ID = id
	var tracks []session.Track
	for n := range roadUsers {
		var times []tacho.Micros
		var values []float64
		for i := range 53 {
			times = append(times, tacho.Micros(100*n+min(i, 50))*tacho.Second/10)
			values = append(values, 10*math.Sin(float64(i)))
		}
		child := session.Child{Samples: len(times), Start: float64(10 * n), End: float64(10*n + 5)}
		child.ID = fmt.Sprintf("car-%03d", n)
		info.Children = append(info.Children, child)
		curve := curves.Fit(tacho.DefaultChannel(tacho.Speed), tacho.DefaultMaxGap, times, values)
		tracks = append(tracks, session.Track{ID: child.ID, Curves: []curves.Curve{curve}})
	}
	data, err := encodeCurves(tracks...)
	testkit.Check(t, err)
	info.Files = map[string]string{sceneFile: blob.Digest(data)}
	saved := make(chan error)
	s.blobs.Save(sessionPath(id, sceneFile), data, blob.Replace, func(err error) { saved <- err })
	testkit.Check(t, <-saved)
	return info
}

func readScene(t *testing.T, s *Store, info *session.Info, parts session.Parts) map[string][]curves.Curve {
	t.Helper()
	scene, err := s.readCurves(info, sceneFile, parts)
	if err != nil {
		t.Error(err)
	}
	return scene
}

func TestReadersShareOneDecodingOfEachCurve(t *testing.T) {
	s := open(t, t.TempDir())
	info := storeScene(t, s, "a", 20)
	scenes := make([]map[string][]curves.Curve, 16)
	var readers sync.WaitGroup
	for i := range scenes {
		readers.Go(func() { scenes[i] = readScene(t, s, info, session.Everything) })
	}
	readers.Wait()
	scenes = append(scenes, readScene(t, s, info, session.Everything))

	decodings := map[*curves.Point]bool{}
	for _, scene := range scenes {
		for _, track := range scene {
			decodings[&track[0].Runs[0][0]] = true
		}
	}
	if len(decodings) != 20 {
		t.Errorf("20 curves were decoded %d times", len(decodings))
	}
}

func TestAMomentDecodesOnlyThoseWhoAreThere(t *testing.T) {
	s := open(t, t.TempDir())
	info := storeScene(t, s, "a", 20)
	// The repeated times carry the curve two microseconds past its last sample.
	for _, at := range []tacho.Micros{30 * tacho.Second, 35*tacho.Second + 2} {
		parts := session.Everything
		parts.At = &at
		scene := readScene(t, s, info, parts)
		present := &scene["car-003"][0]
		if _, ok := present.At(at); !ok {
			t.Errorf("the car that is there at %v has no value", at)
		}
		if len(scene) != 20 || scene["car-004"][0].Channel.Name != tacho.Speed {
			t.Errorf("the cars that are not there lack their channels: %v", scene["car-004"])
		}
		decoded := s.curveCache.find(info.Files[sceneFile]).decodedBytes.Load()
		if want := sizeInMemory(present); decoded != want {
			t.Errorf("%d bytes were decoded, and the one curve has %d", decoded, want)
		}
	}
}

func TestDamageIsNoticedInAFileThatIsCached(t *testing.T) {
	s := open(t, t.TempDir())
	info := storeScene(t, s, "a", 2)
	storeScene(t, s, "other", 3)
	path := s.blobs.LocalPath(sessionPath("a", sceneFile))
	good, err := os.ReadFile(path)
	testkit.Check(t, err)
	another, err := os.ReadFile(s.blobs.LocalPath(sessionPath("other", sceneFile)))
	testkit.Check(t, err)
	flipped := slices.Clone(good)
	flipped[len(flipped)/2] ^= 1

	for name, data := range map[string][]byte{"a flipped bit": flipped, "another scene": another, "no bytes": nil} {
		testkit.Check(t, os.WriteFile(path, good, 0o600))
		readScene(t, s, info, session.Everything)
		testkit.Check(t, os.WriteFile(path, data, 0o600))
		if _, err := s.readCurves(info, sceneFile, session.Everything); !errors.Is(err, blob.ErrDamaged) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestTheCacheOfCurvesStaysWithinItsLimits(t *testing.T) {
	s := open(t, t.TempDir())
	inUse := storeScene(t, s, "in-use", 1)
	first := readScene(t, s, inUse, session.Everything)["car-000"][0].Runs[0]
	for n := 2; n < 2*maxCachedCurveFiles; n++ {
		readScene(t, s, storeScene(t, s, fmt.Sprint("s", n), n), session.Everything)
		again := readScene(t, s, inUse, session.Everything)["car-000"][0].Runs[0]
		if &again[0] != &first[0] {
			t.Fatal("a file that is in use was dropped")
		}
	}
	cache := &s.curveCache
	if len(cache.recent) != maxCachedCurveFiles {
		t.Errorf("the cache has %d files", len(cache.recent))
	}
	cache.shrink(cache.find(inUse.Files[sceneFile]).size())
	if len(cache.recent) != 2 {
		t.Errorf("the cache has %d files, and room for only the smallest beside the largest", len(cache.recent))
	}
}
