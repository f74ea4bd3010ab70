package archive

import (
	"context"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// Redact takes a person's name and email out of what people have typed in the journal of
// somebody else's session. Nothing is measured again, so its result cannot change. It leaves
// a session that is not sealed or cannot be repaired, and a census still finds that.
func (a *Archive) Redact(ctx context.Context, id string, person *roster.History) error {
	parts := session.Parts{Events: true, Performance: true}
	// This repairs the derived files, if an earlier try was cut off while it wrote them.
	_, err := a.load(ctx, id, parts)
	if err == nil {
		err = a.redactFiles(ctx, id, parts, person)
	}
	if isGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	a.listener.Edited(ctx, id)
	return nil
}

func (a *Archive) redactFiles(ctx context.Context, id string, parts session.Parts, person *roster.History) error {
	unlock, err := a.blobs.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	defer a.forget(id)
	f, err := a.find(id, parts)
	if err != nil || !f.isCurrent() {
		return err
	}
	h, err := a.readHeader(id, f.inputs)
	if err != nil {
		return err
	}
	redact := person.RedactorFor(h.State().Session.Driver)
	var changed []journal.Entry
	for i, entry := range h.Edits {
		if redacted, isChanged := entry.Redacted(redact); isChanged {
			h.Edits[i].Edit = redacted
			changed = append(changed, h.Edits[i])
		}
	}

	// The derived files go first, since a census reads only the journal.
	files, err := store.EncodeRevision(redactedResult(f.stored, h, redact), f.info)
	if err != nil {
		return err
	}
	if err := a.store.WriteResult(files); err != nil {
		return err
	}
	for _, entry := range changed {
		if err := a.store.ReplaceEdit(id, entry.N, entry.Edit); err != nil {
			return err
		}
	}
	return nil
}

// redactedResult returns what a header whose edits are redacted would give.
func redactedResult(stored *session.Result, redacted header, redact func(string) string) *session.Result {
	result := derive.Relabel(stored, redacted.Header)
	result.Notes = slices.Clone(result.Notes)
	for i, note := range result.Notes {
		result.Notes[i].Text = redact(note.Text)
		result.Notes[i].Author = redact(note.Author)
	}

	report := result.Performance // Relabel has made a copy, which shares its lists.
	report.Faults = slices.Clone(report.Faults)
	for i, fault := range report.Faults {
		if fault.Edit > 0 { // Tacho wrote the details of the faults that it found.
			report.Faults[i].Detail = redact(fault.Detail)
		}
	}
	report.Dismissed = slices.Clone(report.Dismissed)
	for i := range report.Dismissed {
		dismissal := &report.Dismissed[i]
		dismissal.Reason = redact(dismissal.Reason)
		dismissal.Detail = redact(dismissal.Detail)
	}
	return result
}
