package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/perf"
)

// writer changes rows within one transaction, which closes its statements when it ends.
type writer struct {
	zone   *time.Location
	people *roster.Roster

	insertSession, deleteSession *sql.Stmt
	insertTag, deleteTags        *sql.Stmt
	insertExtra, deleteExtras    *sql.Stmt
	insertDriver                 *sql.Stmt
}

func newWriter(ctx context.Context, tx *sql.Tx, zone *time.Location, people *roster.Roster) (*writer, error) {
	insertSession := fmt.Sprintf("INSERT INTO sessions (%s) VALUES (%s)",
		strings.Join(storedColumns, ", "), placeholders(len(storedColumns)))
	w := &writer{zone: zone, people: people}
	for stmt, text := range map[**sql.Stmt]string{
		&w.insertSession: insertSession,
		&w.deleteSession: "DELETE FROM sessions WHERE id = ?",
		&w.insertDriver:  insertDriver,
		&w.insertTag:     "INSERT INTO tags VALUES (?, ?)",
		&w.deleteTags:    "DELETE FROM tags WHERE n = (SELECT n FROM sessions WHERE id = ?)",
		&w.insertExtra:   "INSERT INTO extras VALUES (?, ?, ?, ?, ?, ?, ?)",
		&w.deleteExtras:  "DELETE FROM extras WHERE n = (SELECT n FROM sessions WHERE id = ?)",
	} {
		prepared, err := tx.PrepareContext(ctx, text)
		if err != nil {
			return nil, err
		}
		*stmt = prepared
	}
	return w, nil
}

// remove deletes a session's rows, and reports whether there were any.
func (w *writer) remove(ctx context.Context, id string) (existed bool, err error) {
	if _, err := w.deleteTags.ExecContext(ctx, id); err != nil {
		return false, err
	}
	if _, err := w.deleteExtras.ExecContext(ctx, id); err != nil {
		return false, err
	}
	result, err := w.deleteSession.ExecContext(ctx, id)
	if err != nil {
		return false, err
	}
	deleted, err := result.RowsAffected()
	return deleted > 0, err
}

// add inserts the rows of a session that has none.
func (w *writer) add(ctx context.Context, summary *session.Result, stamp string) error {
	cells := cellsOf(summary, stamp, w.zone)
	values := make([]any, len(storedColumns))
	for i, name := range storedColumns {
		values[i] = cells[name]
	}
	result, err := w.insertSession.ExecContext(ctx, values...)
	if err != nil {
		return err
	}
	rowNumber, err := result.LastInsertId()
	if err != nil {
		return err
	}
	if _, err := w.insertDriver.ExecContext(ctx, driverCells(w.people, summary.Session.Driver)...); err != nil {
		return err
	}
	for _, tag := range summary.Session.Tags {
		if _, err := w.insertTag.ExecContext(ctx, tag, rowNumber); err != nil {
			return err
		}
	}
	for _, e := range extrasOf(summary) {
		_, err := w.insertExtra.ExecContext(ctx, rowNumber, e.field, summary.Session.ID, e.value, e.text, e.unit, e.label)
		if err != nil {
			return err
		}
	}
	return nil
}

// cellsOf returns a session's cells by the names of their columns. A column that it leaves out is null.
func cellsOf(summary *session.Result, stamp string, zone *time.Location) map[string]any {
	info := summary.Session
	report := summary.Performance
	sealed := report != nil
	if !sealed {
		report = new(perf.Report)
	}
	found, checked := faultKinds(report)
	searched := []string{info.ID, info.Name, info.Driver, info.Scenario, info.Rig}
	cells := map[string]any{
		"id":              info.ID,
		"name":            info.Name,
		"driver":          info.Driver,
		"scenario":        info.Scenario,
		"rig":             info.Rig,
		"started_at":      info.StartedAt.UnixMicro(),
		"status":          string(info.Status),
		"tags":            asJSON(info.Tags),
		"verdict":         report.Verdict(),
		"rules_id":        report.RulesID,
		"samples":         info.Samples,
		"revision":        info.Revision,
		"score_as_driven": report.Score,
		"day":             info.StartedAt.In(zone).Format(time.DateOnly),
		"search":          strings.ToLower(strings.Join(searched, "\n")),
		"found":           asJSON(found),
		"checked":         asJSON(checked),
		"labels":          searchableList(info.Tags...),
		"stamp":           stamp,
	}
	for _, column := range namedColumns {
		cells[orderColumn(column)] = roster.Plain(cells[column].(string))
	}
	if sealed {
		cells["duration_s"] = info.Duration
		cells["faults"] = len(report.Faults)
	}
	if report.AsDriven != nil {
		cells["score_as_driven"] = report.AsDriven.Score
	}
	if len(info.Origins) > 0 {
		cells["origins"] = searchableList(info.Origins...)
	}
	for _, scalar := range report.Scalars()[:len(builtInMeasures)] {
		cells[scalar.Name] = measureCell(scalar)
	}
	return cells
}

// faultKinds returns how many faults of each kind a report has, and the kinds
// that were checked. A kind that only an instructor added counts as checked.
// Where data was lost, a kind that was not found may have been in it.
func faultKinds(report *perf.Report) (found map[string]int, checked []string) {
	found = map[string]int{}
	checked = []string{}
	if !report.DataLost {
		checked = append(checked, report.Checked...)
	}
	for _, fault := range report.Faults {
		found[fault.Kind]++
		if !slices.Contains(checked, fault.Kind) {
			checked = append(checked, fault.Kind)
		}
	}
	return found, checked
}
