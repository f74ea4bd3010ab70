package roster

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// This file reads a list of people as a spreadsheet saves it. import.go says what it would change.

const (
	// MaxSheetBytes is the size of the largest file of people.
	MaxSheetBytes = 2 << 20
	// maxRowsAboveHeader is how many rows of titles and notes may come first.
	maxRowsAboveHeader = 20
)

// Sheet is a list of people.
type Sheet struct {
	Rows []SheetRow
	// Ignored has the titles of the columns that were not read.
	Ignored []string
}

// SheetRow is one person as a file has them.
type SheetRow struct {
	// Number is the one that a spreadsheet shows beside the row.
	Number           int
	Name, Email      string
	Classes, Aliases []string
	// Mistake says why the row cannot be used, or is empty.
	Mistake string
}

// column is what a column holds.
type column int

const (
	ignoredColumn column = iota
	nameColumn
	firstNameColumn
	lastNameColumn
	emailColumn
	classColumn
	aliasColumn
)

// columnTitles has the titles of each kind of column, in lower case and with only their letters.
var columnTitles = map[column][]string{
	nameColumn:      {"name", "names", "fullname", "traineename", "studentname", "learnername", "drivername", "nom", "nombre", "naam"},
	firstNameColumn: {"firstname", "firstnames", "givenname", "forename", "first", "vorname", "prénom", "voornaam"},
	lastNameColumn:  {"lastname", "surname", "familyname", "last", "nachname", "nomdefamille", "apellido", "apellidos", "achternaam"},
	emailColumn:     {"email", "emailaddress", "mail", "emailadresse", "courriel", "correo"},
	classColumn:     {"class", "classes", "classname", "group", "cohort", "klasse", "classe", "clase", "klas"},
	aliasColumn:     {"alias", "aliases", "otherspellings"},
}

var notLetters = regexp.MustCompile(`\PL+`)

func columnWith(title string) column {
	letters := notLetters.ReplaceAllString(Key(title), "")
	for kind, titles := range columnTitles {
		if slices.Contains(titles, letters) {
			return kind
		}
	}
	return ignoredColumn
}

// ReadSheet reads a CSV file in an encoding, which may be empty for Unicode. Its error is a
// *Refusal of the field "file" or "encoding". A mistake in one row is in that row instead.
func ReadSheet(ctx context.Context, data []byte, encoding string) (Sheet, error) {
	text, err := decodeSheet(ctx, data, encoding)
	if err != nil {
		return Sheet{}, err
	}
	// The separator is the one that gives the most titles.
	var best *sheetReader
	for _, separator := range ",;\t|" {
		reader := newSheetReader(text, separator)
		if reader.findHeader() && (best == nil || reader.known() > best.known()) {
			best = reader
		}
	}
	if best == nil {
		return Sheet{}, invalid("", "file", "it needs a row of titles above the people, with Name, or with First name and Last name")
	}
	return best.readRows()
}

func decodeSheet(ctx context.Context, data []byte, encoding string) (string, error) {
	if len(data) > MaxSheetBytes {
		return "", invalid("", "file", "it is over the limit of %d MiB", MaxSheetBytes>>20)
	}
	// These begin a zip file, as .xlsx, .ods and .numbers are, an .xls file and a gzip file.
	for _, start := range []string{"PK\x03\x04", "\xd0\xcf\x11\xe0", "\x1f\x8b"} {
		if strings.HasPrefix(string(data), start) {
			return "", invalid("", "file", "it is a workbook or an archive: save the sheet as CSV, and choose that")
		}
	}
	text, err := logfile.Decode(ctx, data, encoding)
	if err != nil {
		return "", invalid("", "encoding", "%v", err)
	}
	if !utf8.ValidString(text) {
		return "", invalid("", "encoding", "the file is not Unicode, so choose its alphabet here. "+
			"Excel in western Europe and the Americas saves Western European")
	}
	return text, nil
}

type sheetReader struct {
	csv     *csv.Reader
	titles  []string
	columns []column
	// number is that of the last row read, and extraLines counts the line ends within cells so far.
	number, extraLines int
}

func newSheetReader(text string, separator rune) *sheetReader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // It would trim the tabs around an empty cell.
	return &sheetReader{csv: reader}
}

// next returns the next row that is not blank, with single spaces in its cells and no empty cells at its end.
func (r *sheetReader) next() ([]string, error) {
	for {
		cells, err := r.csv.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			r.number = broken.StartLine - r.extraLines
		}
		if err != nil {
			return nil, err
		}
		line, _ := r.csv.FieldPos(0)
		r.number = line - r.extraLines
		filled := 0
		for i, cell := range cells {
			r.extraLines += strings.Count(cell, "\n")
			cells[i] = strings.Join(strings.FieldsFunc(cell, isBlank), " ")
			if Key(cells[i]) != "" {
				filled = i + 1
			}
		}
		if filled > 0 {
			return cells[:filled], nil
		}
	}
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// findHeader reads up to the first row that has the titles of a whole name, and reports whether there is one.
func (r *sheetReader) findHeader() bool {
	for range maxRowsAboveHeader + 1 {
		// A row that cannot be read is not the header, and nor is the end of the file.
		r.titles, _ = r.next()
		r.columns = nil
		for _, title := range r.titles {
			r.columns = append(r.columns, columnWith(title))
		}
		if r.has(nameColumn) || r.has(firstNameColumn) && r.has(lastNameColumn) {
			return true
		}
	}
	return false
}

func (r *sheetReader) has(kind column) bool { return slices.Contains(r.columns, kind) }

func (r *sheetReader) known() int {
	return len(slices.DeleteFunc(slices.Clone(r.columns), func(kind column) bool { return kind == ignoredColumn }))
}

func (r *sheetReader) readRows() (Sheet, error) {
	var sheet Sheet
	for i, kind := range r.columns {
		first := slices.Index(r.columns, kind)
		switch {
		case kind == ignoredColumn && r.titles[i] != "":
			sheet.Ignored = append(sheet.Ignored, r.titles[i])
		case first < i && kind != ignoredColumn && kind != classColumn && kind != aliasColumn:
			return Sheet{}, invalid("", "file", "the columns %.40q and %.40q mean the same: rename one", r.titles[first], r.titles[i])
		}
	}
	for {
		cells, err := r.next()
		switch {
		case errors.Is(err, io.EOF) && len(sheet.Rows) == 0:
			return Sheet{}, invalid("", "file", "it has titles, but no people below them")
		case errors.Is(err, io.EOF):
			return sheet, nil
		case err != nil:
			return Sheet{}, invalid("", "file", `row %d has a " that is out of place or never closed`, r.number)
		case len(sheet.Rows) == MaxPeople:
			return Sheet{}, invalid("", "file", "it is over the limit of %d people", MaxPeople)
		case !slices.Equal(cells, r.titles): // Lists that were pasted together repeat their titles.
			sheet.Rows = append(sheet.Rows, r.rowOf(cells))
		}
	}
}

// brokenCell matches a formula's error, such as #REF!, and a letter that could not be decoded.
var brokenCell = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$|\x{FFFD}`)

var letterOrDigit = regexp.MustCompile(`[\pL\pN]`)

func (r *sheetReader) rowOf(cells []string) SheetRow {
	row := SheetRow{Number: r.number}
	if len(cells) > len(r.columns) {
		row.Mistake = fmt.Sprintf("%.40q is in a column with no title", cells[len(cells)-1])
		cells = cells[:len(r.columns)]
	}
	texts := map[column]string{}
	for i, cell := range cells {
		kind := r.columns[i]
		if kind != ignoredColumn && brokenCell.MatchString(cell) {
			row.Mistake = fmt.Sprintf("%.40q is a formula's error, or has letters of another alphabet than the chosen one", cell)
		}
		switch kind {
		case classColumn:
			row.Classes = append(row.Classes, splitList(cell)...)
		case aliasColumn:
			row.Aliases = append(row.Aliases, splitList(cell)...)
		default:
			texts[kind] = cell
		}
	}
	row.Name = wholeName(texts[firstNameColumn], texts[nameColumn], texts[lastNameColumn])
	row.Email = texts[emailColumn]
	if row.Name != "" && !letterOrDigit.MatchString(row.Name) {
		row.Mistake = fmt.Sprintf("%.40q is not a name", row.Name)
	}
	return row
}

// wholeName joins the parts of a name. Beside a first name alone, the column Name may have
// the last name or the whole, and beside a last name alone, the first name or the whole.
func wholeName(first, name, last string) string {
	hasWords := func(part string) bool { return strings.Contains(" "+Key(name)+" ", " "+Key(part)+" ") }
	part := first + last
	switch {
	case name == "":
		return strings.TrimSpace(first + " " + last)
	case first != "" && last != "", part == "", hasWords(part) && Key(name) != Key(part):
		return name
	}
	return strings.TrimSpace(first + " " + name + " " + last)
}

// splitList splits a cell at its semicolons. A comma may be part of a name.
func splitList(cell string) []string {
	var items []string
	for item := range strings.SplitSeq(cell, ";") {
		if Key(item) != "" {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}
