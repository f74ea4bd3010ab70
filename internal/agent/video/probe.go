package video

// This file finds when a user's file was recorded.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/at-wat/ebml-go"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/mp4"
	"github.com/tacho-telemetry/tacho/replay"
)

// content is what is known of a file once it has been read.
type content struct {
	span
	// format is ffmpeg's name for the container.
	format string
	// isFinished says that its writer has closed it properly.
	isFinished bool
	// flaw says why it cannot be used, or is nil. Its span is then only a guess.
	flaw error
}

// read fails only if the file cannot be read now, and may be later.
func (f *userFile) read() (*content, error) {
	file, err := f.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()

	c := &content{format: "matroska"}
	var length tacho.Micros
	var created time.Time
	if mp4.Detect(file) {
		c.format = "mp4"
		length, created, c.isFinished, err = probeMP4(file, f.Size)
	} else {
		length, created, c.isFinished, err = probeMatroska(file)
	}
	if errors.Is(err, replay.ErrNotVideo) {
		c.flaw = err
	} else if err != nil {
		return nil, err
	}

	c.Start = startOf(filepath.Base(f.Path), created, f.Modified, length, time.Local)
	c.End = c.Start + length
	if c.flaw != nil {
		c.End = wallOf(f.Modified)
	}
	return c, nil
}

// probeMP4 takes the length from the frames that are there, since a fragmented file states none.
func probeMP4(file *os.File, size int64) (length tacho.Micros, created time.Time, isFinished bool, err error) {
	created = mp4.Created(file, size)
	index, err := mp4.ReadIndex(file, size)
	if noIndex, is := errors.AsType[*mp4.NoIndexError](err); is {
		stated, err := mp4.Probe(file, size)
		if err == nil && stated.Seconds == 0 {
			err = fmt.Errorf("%w: %s", replay.ErrNotVideo, noIndex.Reason)
		}
		return tacho.FromSeconds(stated.Seconds), created, err == nil, err
	}
	if err != nil {
		return 0, created, false, err
	}
	return index.End, created, !index.CutShort && !mp4.MayGrow(file, size), nil
}

// probeMatroska reads only the head of a file that is finished, since a writer fills
// the duration in when it closes the file.
func probeMatroska(file *os.File) (length tacho.Micros, created time.Time, isFinished bool, err error) {
	var head struct {
		Segment struct {
			Info struct {
				TimecodeScale uint64 // in nanoseconds
				Duration      float64
				DateUTC       time.Time
			} `ebml:",stop"`
		}
	}
	const maxHeadBytes = 1 << 20
	// What is not found in the head stays zero.
	_ = ebml.Unmarshal(io.NewSectionReader(file, 0, maxHeadBytes), &head,
		ebml.WithIgnoreUnknown(true), ebml.WithMaxLeafElementSize(maxHeadBytes))
	info := head.Segment.Info
	tick := time.Duration(cmp.Or(info.TimecodeScale, uint64(time.Millisecond)))
	if stated := info.Duration * tick.Seconds(); stated > 0 && stated < tacho.MaxDuration.Seconds() {
		return tacho.FromSeconds(stated), info.DateUTC, true, nil
	}

	index, err := replay.ReadIndex(file)
	if err != nil {
		return 0, info.DateUTC, false, err
	}
	return index.End, info.DateUTC, false, nil
}

// timeInName matches OBS's 2026-01-05 09-00-03, and the same with other separators.
var timeInName = regexp.MustCompile(`(\d{4})-(\d\d)-(\d\d)[ _T-](\d\d)[-._:](\d\d)[-._:](\d\d)`)

// startOf returns when a video began: by its name, or else by the time of creation that it
// states, or else by when it was last written.
func startOf(name string, created, modified time.Time, length tacho.Micros, zone *time.Location) tacho.Micros {
	// A video cannot end after it was written. Where it seems to, the time is of something else,
	// such as the moment at which OBS saved its replay buffer. Some disks round to two seconds.
	const rounding = 3 * tacho.Second
	latest := wallOf(modified) - length
	for _, stated := range append(timesInName(name, zone), created) {
		start := wallOf(stated)
		if stated.Nanosecond() == 0 {
			start += tacho.Second / 2 // It was cut to a whole second.
		}
		if start >= earliestWall && start <= latest+rounding {
			return start
		}
	}
	return latest
}

// timesInName returns the times that a name may mean, latest first. In the hour that
// is repeated when summer time ends, there are two.
func timesInName(name string, zone *time.Location) (times []time.Time) {
	const layout = "2006 01 02 15 04 05"
	match := timeInName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	text := strings.Join(match[1:], " ")
	parsed, err := time.ParseInLocation(layout, text, zone)
	if err != nil {
		return nil
	}
	for _, shift := range []time.Duration{time.Hour, 0, -time.Hour} {
		if t := parsed.Add(shift); t.Format(layout) == text {
			times = append(times, t)
		}
	}
	return times
}
