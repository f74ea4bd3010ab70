package logfile

// This file checks and plays a drive log that is a finished file.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// isDriveLog reports whether a text is a drive log. Plain JSON Lines may have a
// member named session too, in each row. Such a file is a log only if it uses more of that format.
func isDriveLog(t text) bool {
	lines := t.lines()
	first, err := readJSONObject(lines)
	if err != nil {
		return false
	}
	if _, hasHeader := first["session"].(map[string]any); !hasHeader {
		return false
	}
	isRow := false
	for name := range first {
		switch {
		case name == "channels", name == "states", name == "frame" && isFrame(first[name]):
			return true
		case name != "session" && !slices.Contains(lineMembers, name):
			isRow = true
		}
	}
	return !isRow || hasEnd(lines)
}

func isFrame(value any) bool {
	name, isText := value.(string)
	return isText && frameConversions[name] != nil
}

// hasEnd reports whether any of the lines ends a drive.
func hasEnd(lines *lineReader) bool {
	for {
		line, err := lines.next()
		if err != nil {
			return false
		}
		if strings.Contains(line, `"end"`) && EndsDrive([]byte(line+"\n")) {
			return true
		}
	}
}

// openLog starts a reading of the log that stops when ctx ends.
func (d *Drive) openLog(ctx context.Context) (*Log, error) {
	log := &Log{name: d.options.Name, lines: d.text.until(ctx).lines()}
	return log, log.ReadHead()
}

// checkLog reads a drive log to its end.
func (d *Drive) checkLog(ctx context.Context) error {
	if d.options.Steady {
		return errors.New("a drive log has the simulator's own clock, which cannot be made steady")
	}
	log, err := d.openLog(ctx)
	if err != nil {
		return err
	}
	summary := logSummary{drive: d}
	log.OnLine = summary.addLine
	log.OnLoss = summary.addLoss

	err = log.Play(nil)
	if err == nil {
		err = log.CheckRest()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if d.Rows == 0 && summary.firstLoss != nil {
		return summary.firstLoss
	}

	d.header = &log.Session
	d.Channels = log.Channels()
	d.Hash = log.Session.Drive
	d.Start = log.Session.StartedAt
	d.Warnings = summary.warnings(log)
	return nil
}

// logSummary gathers what a reading of a log finds.
type logSummary struct {
	drive     *Drive
	ignored   []string
	motion    motionCheck
	losses    int
	firstLoss error
}

func (s *logSummary) addLine(t tacho.Micros, line *Line) {
	if line.RoadUser == "" && line.HasSample() {
		s.drive.Rows++
		s.motion.add(t, line.Values)
		s.drive.Duration = max(s.drive.Duration, t)
	}
	for _, name := range line.Ignored {
		if len(s.ignored) < maxIgnoredNames && !slices.Contains(s.ignored, name) {
			s.ignored = append(s.ignored, name)
		}
	}
}

func (s *logSummary) addLoss(reason error) {
	s.losses++
	if s.firstLoss == nil {
		s.firstLoss = reason
	}
}

func (s *logSummary) warnings(log *Log) []string {
	var warnings []string
	for _, name := range s.ignored {
		warnings = append(warnings, ignoredWarning(name))
	}
	if doubt := s.motion.doubt(); doubt != "" {
		warnings = append(warnings, doubt)
	}
	if s.losses > 0 {
		lines := hint.Count(s.losses, "line", "lines")
		warnings = append(warnings, fmt.Sprintf("%s cannot be read, so the drive gets no pass. See %v.", lines, s.firstLoss))
	}
	if log.cutLine > 0 {
		warnings = append(warnings, cutShortWarning(log.cutLine))
	}
	if !log.Ended {
		warnings = append(warnings, `The log has no line with "end", so the drive is interrupted.`)
	}
	return warnings
}

// playLog records a drive log, and ends the drive.
func (d *Drive) playLog(ctx context.Context, r *Recorder, pace func(tacho.Micros)) error {
	log, err := d.openLog(ctx)
	if err != nil {
		return err
	}
	if log.Session.Drive != d.Hash {
		return errFileChanged
	}
	log.OnLine = func(t tacho.Micros, _ *Line) { pace(t - log.start()) }
	err = log.Play(r)
	if errors.Is(err, io.EOF) {
		r.sampler.Interrupt() // The log may yet grow, and its drive be completed.
		return nil
	}
	return err
}
