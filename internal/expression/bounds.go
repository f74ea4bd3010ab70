package expression

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/curves"
)

// MayHold returns, in order, the spans outside which a condition is sure not to hold. It
// needs no samples: those, and the lines between them, are within a curve's error of it.
// fitted must have the curve of each channel that the condition reads, if it was recorded.
// It fails only if ctx ends.
func (e *Expression) MayHold(ctx context.Context, fitted []curves.Curve, events []tacho.Event, within Span) ([]Span, error) {
	readers := make([]boundsReader, len(e.inputs))
	spans := []Span{within}
	cuts := []tacho.Micros{within.From, within.To}
	for i, in := range e.inputs {
		readers[i] = newBoundsReader(in, fitted, events)
		spans = intersect(spans, readers[i].spans())
		cuts = readers[i].appendCuts(cuts)
	}
	// Between two cuts, each curve is a straight line, and each state has one value.
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)

	var possible []Span
	row := make([]interval, len(readers))
	for _, span := range spans {
		next, _ := slices.BinarySearch(cuts, span.From+1)
		for from := span.From; from <= span.To; next++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			piece := Span{from, span.To}
			if next < len(cuts) {
				piece.To = min(span.To, cuts[next]-1)
			}
			for i := range readers {
				row[i] = readers[i].over(piece)
			}
			if e.root.bounds(row).high != 0 {
				possible = appendJoined(possible, piece)
			}
			from = piece.To + 1
		}
	}
	return possible, nil
}

func appendJoined(spans []Span, next Span) []Span {
	if last := len(spans) - 1; last >= 0 && spans[last].To+1 == next.From {
		spans[last].To = next.To
		return spans
	}
	return append(spans, next)
}

// boundsReader gives the range of an input over spans that never go back.
type boundsReader struct {
	reader
	curve *curves.Curve // for a channel
}

func newBoundsReader(in input, fitted []curves.Curve, events []tacho.Event) boundsReader {
	r := boundsReader{reader: reader{input: in}, curve: new(curves.Curve)}
	if in.isState() {
		r.changes = in.changes(events)
	}
	if i := slices.IndexFunc(fitted, func(c curves.Curve) bool { return c.Channel.Name == in.name }); i >= 0 {
		r.curve = &fitted[i]
	}
	return r
}

// spans returns when the input has a value.
func (r *boundsReader) spans() []Span {
	switch r.kind {
	case channelValue:
		spans := make([]Span, len(r.curve.Runs))
		for i, run := range r.curve.Runs {
			spans[i] = Span{run[0].T, run[len(run)-1].T}
		}
		return spans
	case sessionTime:
		return []Span{AllTime}
	default:
		return whileSet(r.changes)
	}
}

func (r *boundsReader) appendCuts(cuts []tacho.Micros) []tacho.Micros {
	for _, change := range r.changes {
		cuts = append(cuts, change.t)
	}
	for _, run := range r.curve.Runs {
		for _, point := range run {
			cuts = append(cuts, point.T)
		}
	}
	return cuts
}

// over takes a span that has no cut after its start.
func (r *boundsReader) over(s Span) interval {
	switch {
	case r.kind != channelValue:
		return exactly(r.at(s.From)).union(exactly(r.at(s.To)))
	case r.curve.Channel.Angle:
		return anything // The curve does not say in which range the angles were sent.
	}
	first, _ := r.curve.At(s.From)
	last, _ := r.curve.At(s.To)
	return exactly(first).union(exactly(last)).widened(max(r.curve.MaxError, r.curve.Channel.Tolerance))
}
