package mp4

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

const allSix = "A0* B100 C200 D300* E400 F500 to 600"

// example is a file, its description, and that of the file which plays if that differs.
type example struct {
	file          []byte
	want, playing string
}

func examples() map[string]example {
	six := sixFrames()
	edited := func(entries ...uint32) []byte {
		return six.with("elst", slices.Concat(words(0, uint32(len(entries)/3)), words(entries...))).file()
	}
	wideOffsets := slices.Concat(words(0, 2), long(dataStart), long(dataStart+2*frameSize))
	return map[string]example{
		"B-frames":       {file: six.file(), want: allSix},
		"the head first": {file: six.headFirstFile(), want: allSix},
		"wide offsets":   {file: six.with("stco", nil).with("co64", wideOffsets).file(), want: allSix},
		"listed sizes":   {file: six.with("stsz", words(0, 0, 6, 4, 4, 4, 4, 4, 4)).file(), want: allSix},
		"an open edit":   {file: edited(0, 100, one), want: allSix},
		"a wide edit": {
			file: six.with("elst", slices.Concat(words(version1, 1), long(600), long(100), words(one))).file(),
			want: allSix,
		},
		"negative delays": {
			file: six.with("elst", nil).
				with("ctts", words(version1, 6, 1, 0, 1, 100, 1, 1<<32-100, 1, 0, 1, 100, 1, 1<<32-100)).file(),
			want: allSix,
		},
		"a variable rate, all keyframes": {
			file: six.with("elst", nil).with("ctts", nil).with("stss", nil).
				with("stts", words(0, 3, 2, 10, 1, 500, 3, 7)).file(),
			want: "A0* C10* B20* D520* F527* E534* to 541",
		},
		"no edit list": {
			file:    six.with("elst", nil).file(),
			want:    "A100* B200 C300 D400* E500 F600 to 700",
			playing: "A0* A100* B200 C300 D400* E500 F600 to 700",
		},
		"a late start": {
			file:    edited(1500, minusOne, one, 600, 100, one),
			want:    "A1500* B1600 C1700 D1800* E1900 F2000 to 2100",
			playing: "A0* A1500* B1600 C1700 D1800* E1900 F2000 to 2100",
		},
		"trimmed at both ends": {
			file:    edited(350, 200, one),
			want:    "B0 C100 D200* E300 to 350",
			playing: "B0 C100 D200* E300 F300.001 to 350",
		},
		"trimmed within a frame": {file: edited(450, 250, one), want: "C0 D100* E200 F300 to 400"},
		"edits out of order, with a gap": {
			file:    edited(300, 400, one, 1000, minusOne, one, 100, 300, one),
			want:    "D0* E100 F200 C1300 to 1400",
			playing: "D0* E100 F200 A1299.999* C1300 to 1400",
		},
		"no keyframe at the start": {
			file:    six.with("elst", nil).with("stss", words(0, 1, 4)).file(),
			want:    "D400* E500 F600 to 700",
			playing: "D0* D400* E500 F600 to 700",
		},
		"fragments": {file: threeFragments(), want: "A0* B100 C200 D300* E350 F1000* G1030* to 1100"},
	}
}

func TestFramesComeFromTheTables(t *testing.T) {
	for name, c := range examples() {
		if got := describe(t, c.file); got != c.want {
			t.Errorf("%s: the frames are %s, want %s", name, got, c.want)
			continue
		}
		index, _ := indexOf(c.file)
		if index.Codec != "avc1" || index.Width != 160 || index.Height != 32 {
			t.Errorf("%s: it is %s at %d by %d", name, index.Codec, index.Width, index.Height)
		}
		if c.playing == "" {
			c.playing = c.want
		}
		if got := describe(t, readAll(t, index.Seekable(bytes.NewReader(c.file)))); got != c.playing {
			t.Errorf("%s: the frames that play are %s, want %s", name, got, c.playing)
		}
		checkStills(t, c.file, index)
	}
}

// checkStills checks that the stills have a constant rate, and each frame where the index says.
func checkStills(t *testing.T, file []byte, index *replay.Index) {
	t.Helper()
	stillsFile := readAll(t, index.Stills(bytes.NewReader(file)))
	stills, err := indexOf(stillsFile)
	testkit.Check(t, err)
	for n, still := range stills.Frames {
		if still.T != tacho.Micros(n)*replay.StillLength {
			t.Fatalf("still %d is at %d µs", n, still.T)
		}
	}
	stillLetters := lettersOf(t, stillsFile, stills)
	for n, letter := range []byte(lettersOf(t, file, index)) {
		if got := stillLetters[index.StillNumber(n)]; got != letter {
			t.Fatalf("the still of frame %d is %c, want %c", n, got, letter)
		}
	}
}

func TestAPlainFilePlaysAsItIs(t *testing.T) {
	file := sixFrames().file()
	index, err := indexOf(file)
	testkit.Check(t, err)
	if !bytes.Equal(readAll(t, index.Seekable(bytes.NewReader(file))), file) {
		t.Error("it was given a new head")
	}
}

func TestAFileIsKeptUpToItsLastWholeFrame(t *testing.T) {
	whole := sixFrames().headFirstFile()
	data := bytes.Index(whole, frameData("A"))
	byWholeFrames := []string{
		"not a playable video: it has no whole frame",
		"A0* to 100, cut short",
		"A0* C200 to 300, cut short",
		"A0* B100 C200 to 300, cut short",
		"A0* B100 C200 D300* to 400, cut short",
		"A0* B100 C200 D300* F500 to 600, cut short",
	}
	for size := range len(whole) {
		want := "not a playable video: it is an MP4 that was never finished"
		if size >= data-boxHeaderSize {
			want = byWholeFrames[max(size-data, 0)/frameSize]
		}
		if got := describe(t, whole[:size]); got != want {
			t.Errorf("cut at %d of %d: %s, want %s", size, len(whole), got, want)
		}
		// Zeros that begin within the very last frame may be its own.
		if size >= data && size <= len(whole)-frameSize {
			padded := slices.Concat(whole[:size], make([]byte, len(whole)-size))
			if got := describe(t, padded); got != want {
				t.Errorf("zeros from %d of %d: %s, want %s", size, len(whole), got, want)
			}
		}
	}
}

func TestAFragmentedFileIsKeptUpToItsLastWholeFrame(t *testing.T) {
	whole := threeFragments()
	firstFrameEnd := bytes.Index(whole, frameData("A")) + frameSize
	for size := firstFrameEnd; size < len(whole); size++ {
		file := whole[:size]
		index, err := indexOf(file)
		testkit.Check(t, err)
		want := strings.Map(func(letter rune) rune {
			if bytes.Contains(file, frameData(string(letter))) {
				return letter
			}
			return -1
		}, "ABCDEFG")
		endsWithFragment := bytes.HasSuffix(file, frameData("B")) || bytes.HasSuffix(file, frameData("E"))
		if got := lettersOf(t, file, index); got != want || index.CutShort == endsWithFragment {
			t.Errorf("cut at %d of %d: %s, want %s", size, len(whole), describe(t, file), want)
		}
	}
	for name, tail := range map[string][]byte{
		"zeros":               make([]byte, 100),
		"a second recording":  threeFragments(),
		"an undeclared track": box("moof", box("traf", box("tfhd", words(0, 9)))),
		"a run that is short": box("moof", box("traf", box("tfhd", words(0, 1)), box("trun", words(hasSizes, 2, 4)))),
	} {
		if got := describe(t, slices.Concat(whole, tail)); !strings.HasSuffix(got, "G1030* to 1100, cut short") {
			t.Errorf("followed by %s: %s", name, got)
		}
	}
}

func TestOnlyAFragmentedFileWithNoTrailerMayGrow(t *testing.T) {
	closed := slices.Concat(threeFragments(), box("mfra", box("mfro", words(0, 24))))
	for i, file := range [][]byte{threeFragments(), closed, sixFrames().file()} {
		if got := MayGrow(bytes.NewReader(file), int64(len(file))); got != (i == 0) {
			t.Errorf("file %d may grow: %v", i, got)
		}
	}
}

// faultyFiles has files that get no index, by a part of the reason.
func faultyFiles() map[string][]byte {
	six := sixFrames()
	hugeRun := box("moof", box("traf", box("tfhd", words(0, 1)), box("trun", words(0, minusOne))))
	const week = 7 * 24 * 3600 * 1000
	return map[string][]byte{
		"table stsz":          six.with("stsz", words(0, 0, maxSamples, 4)).file(),
		"table stts":          six.with("stts", words(0, 1, 4, 100)).file(),
		"table ctts":          six.with("ctts", words(0, minusOne, 6, 100)).file(),
		"table stss":          six.with("stss", words(0, 1, 7)).file(),
		"table stsc":          six.with("stsc", words(0, 1, 1, 2, 1)).file(),
		"table stco":          six.with("stco", words(0, minusOne, dataStart)).file(),
		"no frame as a key":   six.with("stss", words(0, 0)).file(),
		"of its codec":        six.with("stsd", nil).file(),
		"over 2097152 frames": six.with("stsz", words(0, 1, minusOne)).file(),
		"has over 2097152":    slices.Concat(fragmentedHead(), hugeRun),
		"over 4096 entries":   six.with("elst", words(0, minusOne)).file(),
		"list is malformed":   six.with("elst", words(0, 2, 600, 100, one)).file(),
		"changes the speed":   six.with("elst", words(0, 1, 600, 100, one/2)).file(),
		"within 7 days":       six.with("elst", words(0, 2, week, minusOne, one, 600, 100, one)).file(),
		"lasts over 2000 s":   six.with("elst", words(0, 3, 300, 100, one, 3e6, minusOne, one, 300, 400, one)).file(),
		"over 1048576 boxes":  slices.Concat(threeFragments(), bytes.Repeat(box("free"), maxBoxes)),
	}
}

func TestFaultyTablesAreNamedAndCostLittle(t *testing.T) {
	for reason, file := range faultyFiles() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := indexOf(file)
		runtime.ReadMemStats(&after)
		if refusal, is := errors.AsType[*NoIndexError](err); !is || !strings.Contains(refusal.Reason, reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20+8*uint64(len(file)) {
			t.Errorf("%s: a file of %d bytes took %d", reason, len(file), allocated)
		}
	}
}

// failingFile is some bytes, and then a failing disk.
type failingFile []byte

func (f failingFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > int64(len(f)) {
		return 0, os.ErrPermission
	}
	return copy(p, f[offset:]), nil
}

func TestAHugeHeadIsNotRead(t *testing.T) {
	file := failingFile(slices.Concat(fileType, words(1<<30), []byte("moov"), make([]byte, 8)))
	if _, err := ReadIndex(file, 2<<30); !errors.Is(err, replay.ErrNotVideo) || !strings.Contains(err.Error(), "128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAFailingDiskIsNotTakenForAShortFile(t *testing.T) {
	for _, whole := range [][]byte{sixFrames().headFirstFile(), threeFragments()} {
		for readable := range len(whole) {
			if _, err := ReadIndex(failingFile(whole[:readable]), int64(len(whole))); !errors.Is(err, os.ErrPermission) {
				t.Fatalf("a disk that fails at %d of %d gives %v", readable, len(whole), err)
			}
		}
	}
}

func FuzzReadIndex(f *testing.F) {
	for _, c := range examples() {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		index, err := indexOf(file)
		if _, hasNoIndex := errors.AsType[*NoIndexError](err); hasNoIndex || errors.Is(err, replay.ErrNotVideo) {
			return
		}
		testkit.Check(t, err)
		previous := tacho.Micros(0)
		for _, frame := range index.Frames {
			if frame.T < previous {
				t.Fatalf("a frame at %d follows one at %d", frame.T, previous)
			}
			previous = frame.T
		}
		if index.End <= previous || index.End > tacho.MaxDuration {
			t.Fatalf("it ends at %d, with a frame at %d", index.End, previous)
		}
		for _, video := range []*io.SectionReader{index.Seekable(bytes.NewReader(file)), index.Stills(bytes.NewReader(file))} {
			again, err := readMovie(video, video.Size())
			if err == nil && again.video.codec() != string(index.Codec) {
				t.Fatalf("behind a new head, the codec is %q", again.video.codec())
			}
			if _, hasNoIndex := errors.AsType[*NoIndexError](err); hasNoIndex {
				t.Fatalf("a new head is faulty: %v", err)
			}
		}
	})
}

// It indexes the most frames that a file may have, at a variable rate and with a late start.
func BenchmarkIndexTheLargestTables(b *testing.B) {
	durations := slices.Concat(words(0, maxSamples), bytes.Repeat(words(1, 16, 1, 17), maxSamples/2))
	tables := sixFrames().with("ctts", nil).with("stss", nil).with("stts", durations).
		with("stsz", words(0, 1, maxSamples)).with("stsc", words(0, 1, 1, maxSamples, 1)).
		with("stco", words(0, 1, dataStart)).with("elst", words(0, 2, 1500, minusOne, one, 0, 0, one))
	file := slices.Concat(fileType, box("mdat", bytes.Repeat([]byte{1}, maxSamples)), tables.movieBox())
	defer testkit.ReportPeakMemory(b)()
	for b.Loop() {
		_, err := indexOf(file)
		testkit.Check(b, err)
	}
}
