package logfile

// This file turns a table that has one signal in each row into one with a column for each signal.

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Signals says where a table with one signal a row has the signal's name and its value.
type Signals struct {
	Name  columnNames `yaml:"name"`
	Value columnNames `yaml:"value"`
	// Unit is optional. The default is a column titled unit or units.
	Unit columnNames `yaml:"unit"`
}

var usualUnitColumns = columnNames{{text: "unit"}, {text: "units"}}

// signalReader joins the rows that differ only in their signal.
type signalReader struct {
	rows              recordReader
	name, value, unit int            // are places in a row; unit is -1 if there is none
	others            []int          // the other places in a row, which come first in a record
	columns           map[string]int // the place of each signal in a record
	unread            *readResult    // is a row that was read too early, and is given again
}

// openSignals reads the whole file once for the header, since any row may bring a new signal.
func openSignals(open func() (*table, error), signals *Signals) (*table, error) {
	long, err := open()
	if err != nil {
		return nil, err
	}
	r, err := newSignalReader(long.header, signals)
	if err != nil {
		return long, err
	}
	wide := &table{title: long.title, records: r}
	for _, i := range r.others {
		wide.header = append(wide.header, long.header[i])
		wide.units = append(wide.units, long.unitOf(i))
	}
	if err := r.findSignals(long.records, wide); err != nil {
		return long, err
	}

	again, err := open()
	if err != nil {
		return nil, err
	}
	if !slices.Equal(again.header, long.header) {
		return nil, errFileChanged
	}
	r.rows = again.records
	return wide, nil
}

func newSignalReader(header []string, signals *Signals) (*signalReader, error) {
	place := func(names columnNames) int {
		if indexes := names.indexesIn(header); len(indexes) > 0 {
			return indexes[0]
		}
		return -1
	}
	r := &signalReader{name: place(signals.Name), value: place(signals.Value), columns: map[string]int{}}
	r.unit = place(slices.Concat(signals.Unit, usualUnitColumns))
	if r.name < 0 || r.value < 0 {
		err := fmt.Errorf("signals: the file must have the columns %q and %q", signals.Name[0].text, signals.Value[0].text)
		return nil, withFix(err, func(p *Profile, s *sample) { p.Signals = s.guessSignals() })
	}
	for i := range header {
		if i != r.name && i != r.value && i != r.unit {
			r.others = append(r.others, i)
		}
	}
	return r, nil
}

// nameIn returns the name of a row's signal. Names that differ only in their spaces are one signal.
func (r *signalReader) nameIn(row record) string {
	return strings.Join(strings.Fields(row.cells[r.name]), " ")
}

// findSignals adds a column for each signal to a table.
func (r *signalReader) findSignals(rows recordReader, wide *table) error {
	for {
		row, err := rows.next()
		_, cutShort := errors.AsType[*cutShortError](err)
		if cutShort || errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := r.nameIn(row)
		column, known := r.columns[name]
		if !known {
			column = len(wide.header)
			r.columns[name] = column
			wide.header = append(wide.header, name)
			wide.units = append(wide.units, "")
		}
		if len(wide.header) > maxColumns {
			return &lineError{line: row.line, err: fmt.Errorf("the file has more than %d signals", maxColumns)}
		}
		if r.unit < 0 || row.cells[r.unit] == "" {
			continue
		}
		unit := row.cells[r.unit]
		before := wide.units[column]
		if before != "" && !strings.EqualFold(before, unit) && !row.isUnterminated {
			return &lineError{line: row.line, column: name, err: fmt.Errorf("its unit changes from %.40q to %.40q", before, unit)}
		}
		if before == "" {
			wide.units[column] = unit
		}
	}
}

func (r *signalReader) next() (record, error) {
	first, err := r.nextRow()
	if err != nil {
		return record{}, err
	}
	joined := record{cells: make([]string, len(r.others)+len(r.columns)), line: first.line}
	for i, place := range r.others {
		joined.cells[i] = first.cells[place]
	}
	for row := first; ; {
		column := r.columns[r.nameIn(row)]
		joined.cells[column] = row.cells[r.value]
		joined.isUnterminated = row.isUnterminated && r.value == len(row.cells)-1
		joined.lastCell = column

		row, err = r.nextRow()
		if err != nil || !r.belongsTo(joined, row) {
			r.unread = &readResult{row, err}
			return joined, nil
		}
	}
}

func (r *signalReader) nextRow() (record, error) {
	if unread := r.unread; unread != nil {
		r.unread = nil
		return unread.record, unread.err
	}
	return r.rows.next()
}

// belongsTo reports whether a row brings another signal of a record's moment.
func (r *signalReader) belongsTo(joined, row record) bool {
	for i, place := range r.others {
		if joined.cells[i] != row.cells[place] {
			return false
		}
	}
	return joined.cells[r.columns[r.nameIn(row)]] == ""
}
