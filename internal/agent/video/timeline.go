package video

// This file lines a video up with a drive.

import (
	"sort"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/replay"
)

// span is a stretch of the wall clock, in Unix time.
type span struct {
	Start tacho.Micros `json:"start_us"`
	End   tacho.Micros `json:"end_us"`
}

// length is negative for what two spans that are apart have in common.
func (s span) length() tacho.Micros { return s.End - s.Start }

func (s span) within(other span) span {
	return span{Start: max(s.Start, other.Start), End: min(s.End, other.End)}
}

func (s span) overlaps(other span) bool { return s.within(other).length() > 0 }

func (s span) widened(by tacho.Micros) span { return span{Start: s.Start - by, End: s.End + by} }

// timeline is a drive's stamps in the order of its log. The wall clock goes back in it
// where that was set, so it goes through forCapture or forFiles before any other use.
type timeline []stamp

// forCapture returns the drive as ffmpeg records it. ffmpeg's frames follow the wall clock,
// and when that is set back, they are dropped until it has caught up.
func (t timeline) forCapture() timeline {
	seen := timeline{t[0]}
	for i := 1; i < len(t); i++ {
		reached := seen[len(seen)-1].Wall
		if t[i].Wall <= reached+1 {
			continue
		}
		if t[i-1] != seen[len(seen)-1] {
			seen = append(seen, stamp{Wall: reached + 1, Session: t[i-1 : i+1].sessionAt(reached + 1)})
		}
		seen = append(seen, t[i])
	}
	return seen
}

// forFiles returns the drive as another program records it, whose frames go on evenly
// when the wall clock is set back.
func (t timeline) forFiles() timeline {
	steady := timeline{t[0]}
	var setBack tacho.Micros
	for i := 1; i < len(t); i++ {
		if t[i].Wall <= t[i-1].Wall {
			elapsed := max(t[i].Session-t[i-1].Session, 1)
			setBack += t[i-1].Wall + elapsed - t[i].Wall
		}
		steady = append(steady, stamp{Wall: t[i].Wall + setBack, Session: t[i].Session})
	}
	return steady
}

func (t timeline) span() span { return span{Start: t[0].Wall, End: t[len(t)-1].Wall} }

// sessionAt returns the session time at a wall time. Outside the drive, both run at one pace.
func (t timeline) sessionAt(wall tacho.Micros) tacho.Micros {
	next := sort.Search(len(t), func(i int) bool { return t[i].Wall > wall })
	if next == 0 || next == len(t) {
		nearest := t[min(next, len(t)-1)]
		return nearest.Session + wall - nearest.Wall
	}
	from, to := t[next-1], t[next]
	part := float64(wall-from.Wall) / float64(to.Wall-from.Wall)
	return from.Session + tacho.Micros(part*float64(to.Session-from.Session))
}

// driven returns how much session time passed during a span.
func (t timeline) driven(during span) tacho.Micros {
	shared := during.within(t.span())
	if shared.length() <= 0 {
		return 0
	}
	return t.sessionAt(shared.End) - t.sessionAt(shared.Start)
}

// syncStep is a little over the millisecond by which a sync point must follow the last, on both clocks.
const syncStep tacho.Micros = 1001

// sync returns how a video of a span lines up with the drive.
func (t timeline) sync(video span) replay.Sync {
	start := stamp{Wall: video.Start, Session: t.sessionAt(video.Start)}
	points := []stamp{start}
	for _, s := range t {
		if s.Wall <= video.Start {
			continue
		}
		isLast := s.Wall >= video.End
		if isLast {
			s = stamp{Wall: video.End, Session: t.sessionAt(video.End)}
		}
		points = addPoint(points, s)
		if isLast {
			break
		}
	}

	sync := replay.Sync{Offset: start.Session.Seconds()}
	for _, p := range points[1:] {
		sync.Points = append(sync.Points, replay.SyncPoint{
			Video:   (p.Wall - video.Start).Seconds(),
			Session: p.Session.Seconds(),
		})
	}
	return sync
}

// addPoint keeps the points a syncStep apart. So a pause takes that much session time,
// and a jump of the session takes that much of the video.
func addPoint(points []stamp, s stamp) []stamp {
	last := &points[len(points)-1]
	if s.Wall <= last.Wall && len(points) > 1 {
		last.Session = max(last.Session, s.Session) // The last point is the end of the same jump.
		return points
	}
	return append(points, stamp{Wall: max(s.Wall, last.Wall+syncStep), Session: max(s.Session, last.Session+syncStep)})
}
