package logfile

// This file puts the rows of streams among those of a drive. It holds one row of each at a time.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// merger says how a drive and its streams become one.
type merger struct {
	quantities
	drive     *Drive // as it is without the streams
	placement placement
	streams   []placedStream
}

type placedStream struct {
	*Stream
	placement placement
	// shift turns the stream's times into the drive's.
	shift tacho.Micros
}

// Merge returns the drive with what the streams have between the trainee's first row and the
// last. The start is the moment of the first row if the drive's own clock is not absolute.
// The hash depends only on the rows that are taken, so a stream may go on growing.
func (d *Drive) Merge(ctx context.Context, start time.Time, streams []*Stream) (*Drive, error) {
	m, err := d.newMerger(start, streams)
	if err != nil {
		return nil, err
	}
	merged := *d
	merged.merged = m
	merged.Channels, merged.States = m.channels, m.states
	merged.Rows = 0
	pass, err := m.run(ctx, func(row *Row) error {
		if row.RoadUser == "" {
			merged.Rows++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	merged.Hash = pass.hasher.sum()
	for _, c := range pass.cursors {
		if c.coverage.rows == 0 {
			return nil, &AbsentError{c.Stream, fmt.Sprintf("%s has no value during the drive, although it runs %s", c.Name, c.span())}
		}
		mapped, warnings := c.notes(c.coverage, d)
		merged.Mapped = slices.Concat(merged.Mapped, mapped)
		merged.Warnings = slices.Concat(merged.Warnings, warnings)
	}
	return &merged, nil
}

func (d *Drive) newMerger(start time.Time, streams []*Stream) (*merger, error) {
	when, err := d.spanFrom(start)
	if err != nil {
		return nil, err
	}
	m := &merger{drive: d}
	if m.placement, err = m.include(quantities{d.Channels, d.States}); err != nil {
		return nil, err
	}
	sources := map[string]string{} // says who gives each of the trainee's channels and states
	for _, name := range d.traineeNames {
		sources[name] = "the drive"
	}
	for _, s := range streams {
		for _, name := range s.traineeNames {
			if source, taken := sources[name]; taken {
				return nil, fmt.Errorf("both %s and %s have %s: leave it out of one profile, or give it another name there",
					source, s.Name, name)
			}
			sources[name] = s.Name
		}
		placement, err := m.include(quantities{s.Channels, s.States})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		m.streams = append(m.streams, placedStream{s, placement, tacho.Micros(s.Start.UnixMicro() - when.from.UnixMicro())})
	}
	// The order in which the streams were named does not bear on the hash.
	slices.SortStableFunc(m.streams, func(a, b placedStream) int { return cmp.Compare(a.Hash, b.Hash) })
	return m, nil
}

// each visits the merged rows again, which must have the hash that they had.
func (m *merger) each(ctx context.Context, hash string, visit func(*Row) error) error {
	pass, err := m.run(ctx, visit)
	if err != nil {
		return err
	}
	if pass.hasher.sum() != hash {
		return fmt.Errorf("a second stream: %w", errFileChanged)
	}
	return nil
}

// mergePass is one reading of a drive and its streams.
type mergePass struct {
	*merger
	cursors []*cursor
	hasher  *hasher
	visit   func(*Row) error

	hasBegun bool         // the trainee has had a row
	end      tacho.Micros // the time of the latest
}

func (m *merger) run(ctx context.Context, visit func(*Row) error) (*mergePass, error) {
	p := &mergePass{merger: m, hasher: newHasher(m.channels, m.states), visit: visit}
	p.hasher.addRoadUsers(m.drive.roadUsers)
	for _, s := range m.streams {
		c := &cursor{placedStream: s, coverage: s.newCoverage(m.drive)}
		var stop func()
		c.pull, stop = iter.Pull2(s.clearingStates(s.rows(ctx), c.coverage.stateGap))
		defer stop()
		p.cursors = append(p.cursors, c)
	}
	if err := m.drive.Each(ctx, p.add); err != nil {
		return nil, err
	}
	// A stream may repeat the time of the drive's last row.
	for p.nextTime(p.end+1) == p.end {
		if err := p.fillAndEmit(p.widen(&Row{T: p.end}, placement{})); err != nil {
			return nil, err
		}
	}
	for _, c := range p.cursors {
		c.coverage.end(p.end)
	}
	return p, nil
}

// add emits the streams' rows up to one of the drive's, and then that one.
func (p *mergePass) add(own *Row) error {
	row := p.widen(own, p.placement)
	if row.RoadUser != "" {
		return p.emit(row)
	}
	if !p.hasBegun {
		p.hasBegun = true
		for _, c := range p.cursors {
			if err := c.skipTo(row.T); err != nil {
				return err
			}
		}
	}
	for t := p.nextTime(row.T); t < row.T; t = p.nextTime(row.T) {
		if err := p.fillAndEmit(p.widen(&Row{T: t, line: row.line}, placement{})); err != nil {
			return err
		}
	}
	p.end = row.T
	return p.fillAndEmit(row)
}

// nextTime returns the time of the streams' earliest row, or else the limit.
func (p *mergePass) nextTime(limit tacho.Micros) tacho.Micros {
	for _, c := range p.cursors {
		if c.next != nil {
			limit = min(limit, c.next.T)
		}
	}
	return limit
}

// fillAndEmit adds to a row what each stream has at its very time.
func (p *mergePass) fillAndEmit(row *Row) error {
	for _, c := range p.cursors {
		if err := c.fill(row); err != nil {
			return err
		}
	}
	return p.emit(row)
}

func (p *mergePass) emit(row *Row) error {
	p.hasher.add(row)
	return p.visit(row)
}

// cursor is how far a pass has come in one stream.
type cursor struct {
	placedStream
	pull func() (*Row, error, bool)
	// next is the first row that has not been merged, on the drive's clock. It is nil at the stream's end.
	next *Row
	// earlier has the states that the stream had when the drive began, until a row has taken them.
	earlier  []string
	coverage coverage
}

var errEnoughRows = errors.New("no more rows are wanted")

// rows gives the stream's rows that are not empty, and then any error.
func (s *Stream) rows(ctx context.Context) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		err := s.Each(ctx, func(row *Row) error {
			if !row.isEmpty() && !yield(row, nil) {
				return errEnoughRows
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnoughRows) {
			yield(nil, fmt.Errorf("%s: %w", s.Name, err))
		}
	}
}

func (c *cursor) advance() error {
	row, err, _ := c.pull() // After the end, the row is nil.
	c.next = nil
	if row != nil {
		shifted := *row
		shifted.T += c.shift
		c.next = &shifted
	}
	return err
}

// skipTo passes over the rows before the drive's start, and keeps the states that they leave.
func (c *cursor) skipTo(start tacho.Micros) error {
	c.coverage.begin(start)
	c.earlier = make([]string, len(c.States))
	for {
		if err := c.advance(); err != nil {
			return err
		}
		if c.next == nil || c.next.T >= start {
			return nil
		}
		for i, state := range c.next.States {
			c.earlier[i] = cmp.Or(state, c.earlier[i])
		}
	}
}

// fill gives a merged row the stream's next one, if that has the same time.
func (c *cursor) fill(row *Row) error {
	isDue := c.next != nil && c.next.T == row.T
	if isDue {
		c.placement.copyInto(row, c.next)
		c.coverage.add(c.Stream, c.next)
	}
	for i, state := range c.earlier {
		place := c.placement.states[i]
		row.States[place] = cmp.Or(row.States[place], state)
		c.coverage.see(c.States[i], state != "" && state != Cleared)
	}
	c.earlier = nil
	if !isDue {
		return nil
	}
	return c.advance()
}
