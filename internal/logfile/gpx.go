package logfile

// This file reads the track points of GPX 1.0 and 1.1.

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxGPXDepth is how deeply elements may be nested.
const maxGPXDepth = 64

var (
	gpxStart = regexp.MustCompile(`^\s*(<\?[^>]*>\s*|<!--(?s:.*?)-->\s*|<!DOCTYPE[^>]*>\s*)*<(\w+:)?gpx[\s>]`)
	xmlStart = regexp.MustCompile(`^\s*<(\?xml|!DOCTYPE|html)`)

	errLongElement = errors.New("an element or a track point is over the limit of 1 MiB")
)

func isGPX(start []byte) bool { return gpxStart.Match(start) }
func isXML(start []byte) bool { return xmlStart.Match(start) }

// The columns of a track. A file has the last two only if some point has them.
var gpxTitles = []string{"time", "latitude", "longitude", "altitude", "speed"}

// gpxPoint has a cell for each of gpxTitles.
type gpxPoint [5]string

// gpxColumns gives the column of each element within a point. A speed may be in an extension.
var gpxColumns = map[string]int{"time": 0, "ele": 3, "speed": 4}

// gpxReader reads a record from each track point, of every track and segment.
type gpxReader struct {
	source  *budgetReader
	decoder *xml.Decoder
	depth   int
	columns []int // the places in a gpxPoint that the table has
}

func newGPXReader(t text) *gpxReader {
	source := &budgetReader{r: t.decoded()}
	decoder := xml.NewDecoder(bufio.NewReader(source))
	decoder.CharsetReader = func(label string, content io.Reader) (io.Reader, error) {
		isDecoded := t.encoding != nil || strings.HasPrefix(strings.ToLower(label), "utf-16")
		if isDecoded {
			return content, nil
		}
		named, err := encodingNamed(label)
		if err != nil {
			return nil, err
		}
		return named.NewDecoder().Reader(content), nil
	}
	return &gpxReader{source: source, decoder: decoder}
}

// openGPX reads the whole file once, to see which columns it has.
func openGPX(t text, _ *Profile) (*table, error) {
	has := [len(gpxPoint{})]bool{true, true, true}
	first := newGPXReader(t)
	points := 0
	for ; ; points++ {
		point, _, err := first.nextPoint()
		_, cutShort := errors.AsType[*cutShortError](err)
		if cutShort || errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		for i, cell := range point {
			has[i] = has[i] || cell != ""
		}
	}
	if points == 0 {
		return nil, errors.New("the GPX file has no track points: a route or a waypoint is a plan, and not a drive")
	}

	r := newGPXReader(t)
	result := &table{records: r, profile: "gpx"}
	for i, title := range gpxTitles {
		if has[i] {
			r.columns = append(r.columns, i)
			result.header = append(result.header, title)
		}
	}
	return result, nil
}

func (r *gpxReader) next() (record, error) {
	point, line, err := r.nextPoint()
	if err != nil {
		return record{}, err
	}
	if point[0] == "" {
		return record{}, &lineError{line: line, err: errors.New("the track point has no time, so it is not of a drive")}
	}
	cells := make([]string, len(r.columns))
	for i, column := range r.columns {
		cells[i] = point[column]
	}
	return record{cells: cells, line: line}, nil
}

func (r *gpxReader) nextPoint() (point gpxPoint, line int, err error) {
	for {
		r.source.budget = maxLine
		token, err := r.token()
		if err != nil {
			return point, 0, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "trkpt" {
			line, _ = r.decoder.InputPos()
			point, err = r.readPoint(start)
			return point, line, err
		}
	}
}

// readPoint reads up to the end of a track point.
func (r *gpxReader) readPoint(start xml.StartElement) (point gpxPoint, err error) {
	for _, attribute := range start.Attr {
		switch attribute.Name.Local {
		case "lat":
			point[1] = strings.TrimSpace(attribute.Value)
		case "lon":
			point[2] = strings.TrimSpace(attribute.Value)
		}
	}
	var content strings.Builder // of the innermost element
	for outside := r.depth - 1; r.depth > outside; {
		token, err := r.token()
		if err != nil {
			return point, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			content.Reset()
		case xml.CharData:
			content.Write(token)
		case xml.EndElement:
			if column, known := gpxColumns[strings.ToLower(token.Name.Local)]; known && point[column] == "" {
				point[column] = strings.TrimSpace(content.String())
			}
		}
	}
	return point, nil
}

// token returns the next token, or an error of the kinds that a recordReader gives.
func (r *gpxReader) token() (xml.Token, error) {
	token, err := r.decoder.Token()
	line, _ := r.decoder.InputPos()
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case isSyntax && r.source.ended && strings.Contains(syntax.Msg, "unexpected EOF"):
		return nil, &cutShortError{line: line}
	case isSyntax:
		return nil, &lineError{line: line, err: fmt.Errorf("is not XML: %s", syntax.Msg)}
	case errors.Is(err, errLongElement):
		return nil, &lineError{line: line, err: err}
	case err != nil:
		return nil, err
	}

	switch token.(type) {
	case xml.StartElement:
		r.depth++
	case xml.EndElement:
		r.depth--
	}
	if r.depth > maxGPXDepth {
		return nil, &lineError{line: line, err: fmt.Errorf("elements are nested deeper than %d levels", maxGPXDepth)}
	}
	return token, nil
}

// budgetReader fails when its budget is spent, which bounds what the decoder keeps in memory.
type budgetReader struct {
	r      io.Reader
	budget int
	ended  bool
}

func (b *budgetReader) Read(p []byte) (int, error) {
	if b.budget <= 0 {
		return 0, errLongElement
	}
	n, err := b.r.Read(p)
	b.budget -= n
	b.ended = errors.Is(err, io.EOF)
	return n, err
}
