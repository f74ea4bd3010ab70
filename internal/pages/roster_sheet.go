package pages

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/roster"
)

// This file is the import of people. The server keeps nothing between the preview and the
// import: the preview's form carries the file, and a digest of what it showed.

// sheetLimits has room for a file in a hidden field, and for another that takes its place.
var sheetLimits = api.Limits{BodyBytes: 4 * roster.MaxSheetBytes}

// shownSheetRows is how many rows a preview has.
const shownSheetRows = 1000

// sheetView is the form of an import, with its preview once there is a file.
type sheetView struct {
	rosterView
	Encodings []encodingChoice
	Preview   *sheetPreview
}

type sheetPreview struct {
	roster.Import
	Ignored []string
	// Done says that the import has been made.
	Done bool
	// unclaimed counts the drives that are nobody's, by the key of their driver.
	unclaimed map[string]int64
}

// Claims counts the drives that are nobody's, and that a row would give to its person.
func (p sheetPreview) Claims(row roster.ImportedRow) int64 {
	var drives int64
	counted := map[string]bool{}
	for _, spelling := range append([]string{row.Name}, row.Aliases...) {
		if key := roster.Key(spelling); !counted[key] {
			counted[key] = true
			drives += p.unclaimed[key]
		}
	}
	return drives
}

// Shown returns the rows that most need a look: mistakes, then doubts, then changes, and then the rest.
func (p sheetPreview) Shown() []roster.ImportedRow {
	rank := func(row roster.ImportedRow) int {
		switch {
		case row.Mistake != "":
			return 0
		case len(row.Effects) == 0:
			return 4
		case row.Doubt != "":
			return 1
		case !row.IsNew || p.Claims(row) > 0:
			return 2
		}
		return 3
	}
	ranks := make(map[int]int, len(p.Rows)) // by the row's number
	for _, row := range p.Rows {
		ranks[row.Number] = rank(row)
	}
	rows := slices.Clone(p.Rows)
	slices.SortStableFunc(rows, func(a, b roster.ImportedRow) int { return cmp.Compare(ranks[a.Number], ranks[b.Number]) })
	return rows[:min(len(rows), shownSheetRows)]
}

// Digest is the same for two previews that say the same.
func (p sheetPreview) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %d", p.Rows, len(p.Change.Classes))))
}

func (s *server) sheetPage(w http.ResponseWriter, r *http.Request, base rosterView) error {
	if err := api.CheckRosterEditor(r.Context()); err != nil {
		return err
	}
	base.Form.Set("class", r.URL.Query().Get("class"))
	return s.showSheet(w, r, base, nil)
}

func (s *server) showSheet(w http.ResponseWriter, r *http.Request, base rosterView, preview *sheetPreview) error {
	if preview != nil && !preview.Done {
		drivers, err := s.unclaimedDrivers(r.Context(), base.Roster)
		if err != nil {
			return err
		}
		preview.unclaimed = map[string]int64{}
		for _, driver := range drivers {
			preview.unclaimed[roster.Key(driver.Name)] = driver.Drives
		}
	}
	v := sheetView{rosterView: base, Encodings: encodingChoices[1:], Preview: preview}
	return s.renderStatus(w, r, v.Form.status(), "sheet", "Import people", v)
}

func (s *server) sheetForm(w http.ResponseWriter, r *http.Request) error {
	if err := api.CheckRosterEditor(r.Context()); err != nil {
		return err
	}
	// With this much memory, no part of the form is written to a temporary file.
	if err := r.ParseMultipartForm(sheetLimits.BodyBytes); err != nil {
		return api.Problemf(http.StatusBadRequest, "the form: %v", err)
	}
	form := &rosterForm{Values: r.PostForm}
	data, err := sheetIn(r, form)
	var preview *sheetPreview
	if err == nil {
		preview, err = s.importSheet(r.Context(), data, form)
	}
	if err != nil && !form.note(err) {
		return err
	}
	return s.showRoster(w, r, func(w http.ResponseWriter, r *http.Request, base rosterView) error {
		return s.showSheet(w, r, base, preview)
	}, form)
}

// sheetIn returns the file that was chosen, or else the one that the form has carried from its preview.
func sheetIn(r *http.Request, form *rosterForm) ([]byte, error) {
	form.Set("file", "") // A mistake is shown beside a field only if the form has it.
	file, header, err := r.FormFile("file")
	if err != nil {
		data, err := base64.StdEncoding.DecodeString(form.Get("kept"))
		if err != nil || len(data) == 0 {
			return nil, refuseField("file", "choose a CSV file")
		}
		return data, nil
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	form.Del("kept")
	if len(data) <= roster.MaxSheetBytes {
		form.Set("kept", base64.StdEncoding.EncodeToString(data))
		form.Set("kept_name", header.Filename)
	}
	return data, err
}

// importSheet returns the preview of a file, and makes the import if the form confirms that very preview.
func (s *server) importSheet(ctx context.Context, data []byte, form *rosterForm) (*sheetPreview, error) {
	sheet, err := roster.ReadSheet(ctx, data, form.Get("encoding"))
	if err != nil {
		return nil, err
	}
	preview := &sheetPreview{Ignored: sheet.Ignored}
	confirmed := form.Get("action") == "import"
	err = s.ChangeRoster(ctx, func(now *roster.Roster) (roster.Change, error) {
		class := form.Get("class")
		preview.Import = now.PlanImport(sheet, class)
		if _, found := now.Class(class); !found && class != "" {
			return roster.Change{}, refuseField("class", "that class has been removed")
		}
		switch {
		case !confirmed:
			return roster.Change{}, nil
		case preview.Mistakes > 0 || preview.Digest() != form.Get("digest"):
			return roster.Change{}, refuseField("", "nothing was imported, since something has changed after the preview: check this new one")
		}
		return preview.Change, nil
	})
	preview.Done = confirmed && err == nil
	return preview, err
}
