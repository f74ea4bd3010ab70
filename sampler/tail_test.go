package sampler

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// linesOf lists all that some batches hold, by road user, whatever the cuts between them.
func linesOf(t *testing.T, messages []wire.Message) map[string][]string {
	lines := map[string][]string{}
	for _, message := range messages {
		batch, err := message.Decode()
		testkit.Check(t, err)
		testkit.Check(t, batch.Validate())
		for _, track := range batch.Tracks() {
			add := func(what string, v ...any) { lines[track.ID+what] = append(lines[track.ID+what], fmt.Sprint(v...)) }
			if track.Name != "" {
				add(" name", track.RoadUser)
			}
			for i, at := range track.Times {
				add(" samples", track.Parent, at, track.Columns[0].Values[i])
			}
			for _, event := range track.Events {
				add(" events", event)
			}
			for _, mark := range track.Marks {
				add(" marks", mark)
			}
		}
	}
	return lines
}

// sceneRecords returns a drive with a lorry and its trailer, as the records of each tick.
func sceneRecords(h header, ticks int) [][]byte {
	latest := make([]reading, len(h.Channels))
	var all [][]byte
	for tick := range ticks {
		at := tacho.Micros(tick) * 1000
		var sample Sample
		sample.Set(Speed, float64(tick))
		records := appendSample(nil, traineeIndex, at, &sample, Tacho, latest)
		switch {
		case tick == 100:
			records = appendUser(records, 1, tacho.RoadUser{ID: "lorry", Name: "Lorry"})
			records = appendUser(records, 2, tacho.RoadUser{ID: "trailer", Parent: "lorry", Name: "Trailer"})
		case tick%701 == 0:
			records = appendTexts(records, markRecord, traineeIndex, at, "hazard", "")
			records = appendTexts(records, eventRecord, traineeIndex, at, "wipers", fmt.Sprint(tick))
		case tick > 100 && tick%7 == 0:
			records = appendSample(records, 2, at, &sample, Tacho, latest)
		}
		all = append(all, records)
	}
	return all
}

func TestThePartsOfATailAddUpToTheBatchesAndChangeNone(t *testing.T) {
	h, err := newHeader(&Config{Session: testkit.Header("a")})
	testkit.Check(t, err)
	record := func(isWatched bool) (batches, parts []wire.Message) {
		b, err := newBatcher(h, 0, func(body []byte, _ ending) {
			batches = append(batches, wire.Message{Body: body, Protobuf: true, Zstd: true})
		})
		testkit.Check(t, err)
		random := rand.New(rand.NewPCG(1, 2))
		var place wire.Place
		ask := func() {
			part := b.partFrom(place)
			place = part.Next
			if len(part.Message.Body) > 0 {
				parts = append(parts, part.Message)
			}
		}
		for _, records := range sceneRecords(h, 10_000) {
			testkit.Check(t, b.add(records))
			if isWatched && random.IntN(40) == 0 {
				ask()
			}
		}
		if isWatched {
			ask()
		} else if b.previous != nil {
			t.Error("a drive that nobody watches keeps its last batch")
		}
		b.cut(finished)
		return batches, parts
	}

	unwatched, _ := record(false)
	batches, parts := record(true)
	if !reflect.DeepEqual(batches, unwatched) || len(batches) != 4 {
		t.Errorf("watching has changed the %d batches", len(batches))
	}
	got, want := linesOf(t, parts), linesOf(t, batches)
	if len(want) != 6 || len(parts) < 200 {
		t.Fatalf("the drive has %d kinds of line, in %d parts", len(want), len(parts))
	}
	for kind := range want {
		if !slices.Equal(got[kind], want[kind]) {
			t.Errorf("the parts have %d of%s, and the batches %d", len(got[kind]), kind, len(want[kind]))
		}
	}
}

func TestAnAskForWhatASamplerLacks(t *testing.T) {
	h, err := newHeader(&Config{Session: testkit.Header("a")})
	testkit.Check(t, err)
	b, err := newBatcher(h, 0, func([]byte, ending) {})
	testkit.Check(t, err)
	testkit.Check(t, b.add(slices.Concat(sceneRecords(h, 7000)...)))
	for from, next := range map[wire.Place]wire.Place{
		{}:                       {Seq: 2},
		{Seq: 1, Count: 5}:       {Seq: 2},
		{Seq: 2, Count: 1 << 30}: {Seq: 2, Count: 1 << 30},
		{Seq: 3}:                 {Seq: 3},
	} {
		if part := b.partFrom(from); part.Next != next || len(part.Message.Body) > 0 {
			t.Errorf("%v gives %d bytes, and goes on from %v", from, len(part.Message.Body), part.Next)
		}
	}
}
