package replay_test

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// matroska returns a file with a video as track 1 and a sound as track 2.
func matroska(t *testing.T, videoCodec, soundCodec string, blocks ...ebml.Block) []byte {
	type trackEntry struct {
		TrackNumber, TrackType uint64
		CodecID                string
	}
	var file struct {
		EBML    struct{ EBMLDocType string }
		Segment struct {
			Tracks  struct{ TrackEntry []trackEntry }
			Cluster struct {
				Timecode    uint64
				SimpleBlock []ebml.Block
			}
		}
	}
	file.EBML.EBMLDocType = "matroska"
	file.Segment.Tracks.TrackEntry = []trackEntry{{1, 1, videoCodec}, {2, 2, soundCodec}}
	file.Segment.Cluster.SimpleBlock = blocks
	var encoded bytes.Buffer
	testkit.Check(t, ebml.Marshal(&file, &encoded))
	return encoded.Bytes()
}

// videoBlock is a keyframe if it holds keyFrame.
func videoBlock(milliseconds int16, data []byte) ebml.Block {
	return ebml.Block{TrackNumber: 1, Timecode: milliseconds, Keyframe: bytes.Equal(data, keyFrame), Data: [][]byte{data}}
}

// reread returns one arrangement of a file, and the frames of that.
func reread(t *testing.T, file []byte, arrange func(*replay.Index, io.ReaderAt) *io.SectionReader) ([]byte, []replay.Frame) {
	t.Helper()
	x, err := index(t, file)
	testkit.Check(t, err)
	arranged, err := io.ReadAll(arrange(x, bytes.NewReader(file)))
	testkit.Check(t, err)
	again, err := index(t, arranged)
	testkit.Check(t, err)
	if again.CutShort {
		t.Error("the arrangement is cut short")
	}
	return arranged, again.Frames
}

func TestAFileCallsItselfAWebMOnlyIfItsCodecsAllow(t *testing.T) {
	for _, c := range []struct{ video, sound, playing, stills string }{
		{"V_VP9", "A_OPUS", "webm", "webm"},
		{"V_VP9", "A_AAC", "matroska", "webm"},
		{"V_MPEG4/ISO/AVC", "A_OPUS", "matroska", "matroska"},
	} {
		file := matroska(t, c.video, c.sound, videoBlock(0, keyFrame))
		playing, _ := reread(t, file, (*replay.Index).Seekable)
		stills, _ := reread(t, file, (*replay.Index).Stills)
		if !bytes.Contains(playing, []byte(c.playing)) || !bytes.Contains(stills, []byte(c.stills)) {
			t.Errorf("%v: the heads are %.50q and %.50q", c, playing, stills)
		}
	}
}

func TestTheStillsOfReorderedFramesAreNumberedAsTheyAreShown(t *testing.T) {
	file := matroska(t, "V_MPEG4/ISO/AVC", "A_AAC",
		videoBlock(0, keyFrame), videoBlock(700, []byte("third")), videoBlock(10, []byte("second")))
	stills, frames := reread(t, file, (*replay.Index).Stills)
	if want := []replay.Frame{{Key: true}, {T: replay.StillLength}, {T: 2 * replay.StillLength}}; !slices.Equal(frames, want) {
		t.Errorf("the stills are %v, want %v", frames, want)
	}
	// Without its last block, it lacks the frame that is shown second.
	cut, err := index(t, stills[:len(stills)-1])
	testkit.Check(t, err)
	if len(cut.Frames) != 2 || cut.Frames[1].T != 2*replay.StillLength {
		t.Errorf("the first two blocks are %v", cut.Frames)
	}
}

func TestALateStartIsFilledFromZero(t *testing.T) {
	late := []ebml.Block{videoBlock(1500, keyFrame), videoBlock(1600, deltaFrame)}
	frames := []replay.Frame{{T: 1500 * tacho.Second / 1000, Key: true}, {T: 1600 * tacho.Second / 1000}}
	file := matroska(t, "V_VP9", "A_OPUS", late...)
	if _, got := reread(t, file, (*replay.Index).SeekableFromZero); !slices.Equal(got[1:], frames) || got[0] != (replay.Frame{Key: true}) {
		t.Errorf("from zero, the frames are %v", got)
	}
	if _, got := reread(t, file, (*replay.Index).Seekable); !slices.Equal(got, frames) {
		t.Errorf("the frames are %v", got)
	}
	sound := ebml.Block{TrackNumber: 2, Data: [][]byte{{1}}}
	file = matroska(t, "V_VP9", "A_OPUS", slices.Insert(late, 0, sound)...)
	if _, got := reread(t, file, (*replay.Index).SeekableFromZero); !slices.Equal(got, frames) {
		t.Errorf("with sound from zero, the frames are %v", got)
	}
}

func TestAnEarlierIndexIsOutdatedOnlyIfItWouldChange(t *testing.T) {
	for _, c := range []struct {
		video, sound string
		start        time.Duration
		want         bool
	}{
		{"V_VP9", "A_OPUS", 0, false},
		{"V_VP9", "A_OPUS", time.Second, true},
		{"V_VP9", "A_AAC", 0, true},
		{"V_AV1", "A_OPUS", 0, true},
	} {
		x, err := index(t, matroska(t, c.video, c.sound, videoBlock(int16(c.start.Milliseconds()), keyFrame)))
		testkit.Check(t, err)
		kept, err := json.Marshal(x)
		testkit.Check(t, err)
		var earlier replay.Index
		testkit.Check(t, json.Unmarshal(bytes.Replace(kept, []byte(`,"revision":1`), nil, 1), &earlier))
		if x.Outdated() || earlier.Outdated() != c.want {
			t.Errorf("%v: today's is outdated: %v; an earlier one: %v", c, x.Outdated(), earlier.Outdated())
		}
	}
}
