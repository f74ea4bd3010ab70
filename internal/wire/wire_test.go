package wire_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

const everyField = `{"format": 1, "seq": 7, "last": true, "interrupted": true,
 "t_us": [5000, 20000, 40000],
 "channels": [{"name": "speed", "values": [0, 0.25, "NaN"]},
   {"name": "brake", "tolerance": 0, "rest": false, "values": [0, 0, 1]},
   {"name": "crank", "unit": "deg", "tolerance": 2, "angle": true, "min": -5, "max": 400, "values": [1e2, -3, 7]}],
 "events": [{"t_us": 20000, "channel": "gear", "value": "2"}],
 "marks": [{"t_us": 40000, "kind": "hazard", "label": "a \"dog\", ]}\\"}],
 "tags": ["rain", "é"],
 "children": [{"id": "lorry", "name": "Lorry", "metadata": {"length_m": 7.5}},
   {"id": "trailer", "parent": "lorry", "t_us": [10000], "channels": [{"name": "hitch", "unit": "deg", "tolerance": 1, "values": [4]}],
    "events": [{"t_us": 10000, "channel": "turn_signal", "value": "left"}], "marks": [{"t_us": 30000, "kind": "sway", "label": "x"}]}],
 "session": {"id": "b2", "drive": "x9", "name": "Night <3>", "driver": "d-4", "scenario": "ring",
   "started_at": "2026-03-01T10:00:00.000250+01:00", "metadata": {"z": [1, null, true], "a": "<b>"}, "max_gap_us": 500000, "warnings": ["w"],
   "attachments": [{"name": "engine", "uri": "file:///b2.replay", "size": 5000000000, "metadata": ["v", 5], "replay": true, "offset_s": 2.5,
     "sha256": "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}],
   "fork": {"id": "b1", "t_us": 5000},
   "videos": [{"name": "cab", "uri": "file:///cab.webm", "offset_s": -1.5}]}}`

func decode(t testing.TB, m wire.Message) *tacho.Batch {
	t.Helper()
	b, err := m.Decode()
	testkit.Check(t, err)
	return b
}

func encode(t testing.TB, b *tacho.Batch) wire.Message {
	t.Helper()
	m, err := wire.Encode(b)
	testkit.Check(t, err)
	return m
}

func TestJSONGivesEveryField(t *testing.T) {
	b := decode(t, wire.Message{Body: []byte(everyField)})
	if !math.IsNaN(b.Columns[0].Values[2]) {
		t.Error(`"NaN" is not missing`)
	}
	b.Columns[0].Values[2] = 9
	want := &tacho.Batch{
		Session: tacho.Session{
			ID: "b2", Drive: "x9", Name: "Night <3>", Driver: "d-4", Scenario: "ring", StartedAt: b.Session.StartedAt,
			Metadata: []byte(`{"a":"<b>","z":[1,null,true]}`), MaxGap: 500_000, Warnings: []string{"w"},
			Videos: []tacho.VideoLink{{Name: "cab", URI: "file:///cab.webm", Offset: -1.5}},
			Attachments: []tacho.Attachment{{
				Name: "engine", URI: "file:///b2.replay", Size: 5e9, SHA256: strings.Repeat("0123456789abcdef", 4), Metadata: []byte(`["v",5]`), Replay: true, Offset: 2.5,
			}},
			Fork: &tacho.Fork{ID: "b1", T: 5000},
		},
		Seq: 7, Last: true, Interrupted: true, Times: []tacho.Micros{5000, 20000, 40000},
		Columns: []tacho.Column{
			{Channel: tacho.DefaultChannel(tacho.Speed), Values: []float64{0, 0.25, 9}},
			{Channel: tacho.Channel{Name: "brake", Unit: "0..1", Min: new(0.0), Max: new(1.0)}, Values: []float64{0, 0, 1}},
			{Channel: tacho.Channel{Name: "crank", Unit: "deg", Tolerance: 2, Angle: true, Min: new(-5.0), Max: new(400.0)}, Values: []float64{100, -3, 7}},
		},
		Events: []tacho.Event{{T: 20000, Channel: "gear", Value: "2"}},
		Marks:  []tacho.Mark{{T: 40000, Kind: "hazard", Label: `a "dog", ]}\`}},
		Tags:   []string{"rain", "é"},
		Children: []tacho.Track{{RoadUser: tacho.RoadUser{ID: "lorry", Name: "Lorry", Metadata: []byte(`{"length_m":7.5}`)}}, {
			RoadUser: tacho.RoadUser{ID: "trailer", Parent: "lorry"}, Times: []tacho.Micros{10000},
			Columns: []tacho.Column{{Channel: tacho.Channel{Name: "hitch", Unit: "deg", Tolerance: 1}, Values: []float64{4}}},
			Events:  []tacho.Event{{T: 10000, Channel: "turn_signal", Value: "left"}}, Marks: []tacho.Mark{{T: 30000, Kind: "sway", Label: "x"}},
		}},
	}
	if !reflect.DeepEqual(b, want) || b.Session.StartedAt.UnixMicro() != 1772355600_000250 {
		t.Errorf("got  %+v\nwant %+v", b, want)
	}
	if again := decode(t, encode(t, b).Compressed()); !reflect.DeepEqual(again, want) {
		t.Errorf("Protocol Buffers gave %+v", again)
	}
}

// The reference implementation, working from batch.proto alone, must agree
// with both codecs in both directions.
func TestCodecsFollowTheSchema(t *testing.T) {
	sources := &protocompile.SourceResolver{ImportPaths: []string{"../../proto"}}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}
	files, err := compiler.Compile(t.Context(), "batch.proto")
	testkit.Check(t, err)
	schema := files[0].Messages().ByName("Batch")
	ours := encode(t, decode(t, wire.Message{Body: []byte(everyField)}))

	theirs := dynamicpb.NewMessage(schema)
	testkit.Check(t, protojson.Unmarshal([]byte(everyField), theirs))
	body, err := proto.Marshal(theirs)
	testkit.Check(t, err)
	fromProto := decode(t, wire.Message{Body: body, Protobuf: true})

	theirs = dynamicpb.NewMessage(schema)
	testkit.Check(t, proto.Unmarshal(ours.Body, theirs))
	body, err = protojson.Marshal(theirs)
	testkit.Check(t, err)
	for _, b := range []*tacho.Batch{fromProto, decode(t, wire.Message{Body: body})} {
		if !math.IsNaN(b.Columns[0].Values[2]) {
			t.Error("a missing value came back")
		}
		b.Columns[0].Values[2] = math.NaN()
		if !bytes.Equal(encode(t, b).Body, ours.Body) {
			t.Errorf("the reference implementation gave %+v", b)
		}
	}
}

func batchWith(members string) string {
	return `{"format":1,` + members + `,"session":{"id":"a1","started_at":"1970-01-01T00:00:01Z"}}`
}

func TestLenientJSON(t *testing.T) {
	b := decode(t, wire.Message{Body: []byte("\xef\xbb\xbf\n" + batchWith(
		`"t_us":[1e3,2000.0],"tags":null,"next":{"a":[{}]},"channels":[{"name":"x","values":[null,1]}],"events":[{"t_us":0,"channel":"gear","value":3}]`))})
	if b.Session.Drive != "1000000" || b.Times[1] != 2000 || !math.IsNaN(b.Columns[0].Values[0]) || b.Events[0].Value != "3" {
		t.Errorf("%+v", b)
	}
}

func repeat(element string, n int) string {
	return "[" + strings.Repeat(element+",", n-1) + element + "]"
}

func TestMalformedJSONNamesTheFieldAndTheSender(t *testing.T) {
	for members, want := range map[string]string{
		`"seq":"x"`:          "seq: ",
		`"last":1`:           "last: 1 is not true or false",
		`"t_us":[0,0.5]`:     "t_us[1]: 0.5 is not a whole number",
		`"t_us":[null]`:      "t_us[0]: ",
		`"t_us":{}`:          "t_us: {} is not a list",
		`"t_us":[5,4]`:       "t_us[1]: time goes back",
		`"channels":[3]`:     "channels[0]: 3 is not an object",
		`"marks":[{}]`:       "marks[0].t_us: is missing",
		`"tags":[{"a":1}]`:   "tags[0]: ",
		`"t_us":[NaN]`:       "the batch is not JSON",
		`"format":0,"seq":1`: "format: must be 1",
		`"t_us":[0],"channels":[{"name":"speed","values":[1e999]}]`:      "channels[0].values[0]: 1e999 is not a finite number",
		`"t_us":[0],"channels":[{"name":"speed","values":["Infinity"]}]`: "channels[0].values[0]: ",
		`"t_us":[0],"channels":[{"name":"speed","values":[]}]`:           "channels[0].values: ",
		`"session":{"metadata":"` + strings.Repeat("x", 65536) + `"}`:    "session.metadata: ",
		`"session":{"max_gap_us":[]}`:                                    "session.max_gap_us: ",
		`"t_us":` + repeat("0", 10_001):                                  "t_us: is over the limit of 10000",
		`"channels":` + repeat("{}", 257):                                "channels: is over the limit of 256",
	} {
		b, err := wire.Message{Body: []byte(batchWith(members))}.Decode()
		if err == nil || !strings.HasPrefix(err.Error(), want) || b.Session.Drive != "1000000" {
			t.Errorf("%.60s: drive %q, error %v; want %s", members, b.Session.Drive, err, want)
		}
	}
}

func TestNewerFormatIsNoRefusal(t *testing.T) {
	for _, m := range []wire.Message{{Body: []byte(`{"session":[],"format":2}`)}, {Body: []byte{0x10, 1, 0x08, 2}, Protobuf: true}} {
		_, err := m.Decode()
		if newer, ok := errors.AsType[*wire.NewerFormatError](err); !ok || newer.Format != 2 {
			t.Errorf("got %v", err)
		}
	}
}

func TestHeaders(t *testing.T) {
	m, err := wire.Parse(map[string][]string{"content-type": {"Application/Protobuf; v=1"}, "Content-Encoding": {"zstd"}, "Other": {"x"}}, nil)
	if err != nil || !m.Protobuf || !m.Zstd {
		t.Errorf("%+v, %v", m, err)
	}
	for _, key := range []string{"Content-Type", "Content-Encoding"} {
		if _, err := wire.Parse(map[string][]string{key: {"gzip"}}, nil); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", key, err)
		}
	}
}

func TestLimitsComeBeforeMemory(t *testing.T) {
	var stream bytes.Buffer // a frame that does not state its size
	w, err := zstd.NewWriter(&stream, zstd.WithEncoderLevel(zstd.SpeedFastest))
	testkit.Check(t, err)
	zeros := make([]byte, 64<<20)
	for range 16 {
		_, err = w.Write(zeros)
		testkit.Check(t, err)
	}
	testkit.Check(t, w.Close())
	flood := func(field ...byte) wire.Message {
		return wire.Message{Body: append([]byte{0x08, 1}, bytes.Repeat(field, 4<<20)...), Protobuf: true}
	}
	for name, c := range map[string]struct {
		wire.Message
		mib uint64
	}{
		"a gigabyte of zstd":      {wire.Message{Body: stream.Bytes(), Zstd: true}, 200},
		"zstd that states a size": {wire.Message{Body: zeros}.Compressed(), 1},
		"too long":                {wire.Message{Body: zeros}, 1},
		"empty channels":          {flood(0x3a, 0), 1},
		"empty events":            {flood(0x42, 0), 30},
		"unpacked times":          {flood(0x30, 0), 1},
		"JSON values":             {wire.Message{Body: []byte(batchWith(`"channels":[{"values":` + repeat("0", 4<<20) + `}]`))}, 1},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := c.Decode()
		runtime.ReadMemStats(&after)
		if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), "limit") || spent > c.mib {
			t.Errorf("%s: %v, after allocating %d MiB", name, err, spent)
		}
	}
}

// Whatever a decoder accepts must survive a trip through Protocol Buffers.
func fuzzCodec(f *testing.F, protobuf bool) {
	f.Fuzz(func(t *testing.T, body []byte) {
		b, err := wire.Message{Body: body, Protobuf: protobuf}.Decode()
		if err != nil {
			return
		}
		first := encode(t, b)
		if !bytes.Equal(encode(t, decode(t, first)).Body, first.Body) {
			t.Fatal("the batch changed")
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{everyField, everyField[:200], batchWith(`"t_us":[]`), `"x"`, `{"session"`, `{"a\`, ""} {
		f.Add([]byte(seed))
	}
	fuzzCodec(f, false)
}

func FuzzProtobuf(f *testing.F) {
	body := encode(f, decode(f, wire.Message{Body: []byte(everyField)})).Body
	for n := len(body); n > 0; n -= 37 {
		f.Add(body[:n])
	}
	fuzzCodec(f, true)
}
