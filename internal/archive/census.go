package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/store"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// censusReaders is how many sessions a census reads at once. In a bucket, each mostly waits.
const censusReaders = 8

// Trace is what one id in the store has to do with a person.
type Trace struct {
	// Session is the header as its edits leave it. It has only the id if no drive has claimed that.
	Session tacho.Session
	// SentAs is the driver that it was sent with.
	SentAs string
	// Origins are the sessions whose samples it holds a copy of.
	Origins []string
	Deleted bool
	// Claimed says that a drive has the id, and Saved that it has a batch or a result too.
	Claimed, Saved bool
	// HalfPurged says that a purge of it was cut off. Nothing else is then known.
	HalfPurged bool
	// Unreadable is set if its header cannot be read. Its driver may be known all the same.
	Unreadable error

	// WasTheirs says that it was sent under one of the person's spellings, or given one by an edit.
	WasTheirs bool
	// Redactable says that Archive.Redact would change its journal.
	Redactable bool
	// Recording says that more batches may come. It is known only if WasTheirs or Redactable is set.
	Recording bool
	// Mention is a text in its header or its edits that would have their name or email even
	// after that, other than as the driver. It is empty if there is none.
	Mention string
}

// Census returns a trace for every id in the store, in order. It reads each header and
// journal, and no samples. It does not ask the catalog, which may be behind, and which
// knows only each session's latest driver.
func (a *Archive) Census(ctx context.Context, person *roster.History) ([]Trace, error) {
	ids, err := a.store.Sessions()
	if err != nil {
		return nil, err
	}
	traces := make([]Trace, len(ids))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(censusReaders)
	for i, id := range ids {
		readers.Go(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			traces[i], err = a.trace(id, person)
			return err
		})
	}
	return traces, readers.Wait()
}

func (a *Archive) trace(id string, person *roster.History) (Trace, error) {
	t := Trace{Session: tacho.Session{ID: id}}
	inputs, err := a.inputs(id)
	if errors.Is(err, session.ErrPurged) {
		t.HalfPurged = true
		return t, nil
	}
	if err != nil && !errors.Is(err, session.ErrNotFound) {
		return t, err
	}
	t.Saved = err == nil

	h, err := a.readHeader(id, inputs)
	switch {
	case errors.Is(err, blob.ErrUnreachable):
		return t, err
	case err == nil:
		t.readHeader(h, person)
	case t.Saved || !blob.IsLost(err):
		t.Claimed = true
		t.Unreadable = err
		if info, err := a.store.ReadSession(id); err == nil {
			t.Session.Driver = info.Driver
			t.SentAs = info.Driver
			t.Origins = info.Origins
		}
	}
	if err := a.traceEarlyEdits(&t, person); err != nil {
		return t, err
	}
	if t.WasTheirs || t.Redactable {
		info, err := a.store.ReadSession(id)
		t.Recording = err != nil || isResumed(info, len(inputs.Batches))
	}
	return t, nil
}

func (t *Trace) readHeader(h header, person *roster.History) {
	state := h.State()
	now := state.Session
	t.Session = tacho.Session{
		ID: now.ID, Drive: now.Drive, Name: now.Name, Driver: now.Driver, Scenario: now.Scenario, StartedAt: now.StartedAt,
	}
	t.Claimed = true
	t.SentAs = h.Sent.Driver
	t.Origins = h.Origins
	t.Deleted = state.Deleted
	t.WasTheirs = person.Has(h.Sent.Driver)
	if t.WasTheirs {
		h.Sent.Driver = ""
	}
	t.Mention = firstMention(person.MayMention, h.Sent)
	redact := person.RedactorFor(now.Driver)
	for _, entry := range h.Edits {
		redacted, changed := entry.Redacted(redact)
		t.Redactable = t.Redactable || changed
		t.readEdit(redacted, person)
	}
}

func (t *Trace) readEdit(edit journal.Edit, person *roster.History) {
	if edit.Driver != nil && person.Has(*edit.Driver) {
		t.WasTheirs = true
		edit.Driver = nil
	}
	if t.Mention == "" {
		t.Mention = firstMention(person.MayMention, edit)
	}
}

func (a *Archive) traceEarlyEdits(t *Trace, person *roster.History) error {
	names, err := a.store.ListEarly(t.Session.ID)
	if err != nil {
		return err
	}
	for _, name := range names {
		early, err := a.store.ReadEarly(t.Session.ID, name)
		if errors.Is(err, blob.ErrUnreachable) {
			return err
		}
		if err != nil {
			continue // It has just moved to the journal, or says nothing that can be read.
		}
		t.readEdit(early.Edit, person)
		if !t.Claimed && early.Edit.Driver != nil {
			t.Session.Driver = *early.Edit.Driver
			t.Session.Drive = early.Drive
		}
	}
	return nil
}

// firstMention returns a text among a value's JSON that mentions a person, or else "".
func firstMention(mentions func(text string) bool, value any) string {
	data, _ := json.Marshal(value) // Whatever was read from JSON can be written as JSON.
	var decoded any
	_ = json.Unmarshal(data, &decoded) // A number that is out of range is only left out.
	for _, text := range appendTexts(nil, decoded) {
		if mentions(text) {
			return text
		}
	}
	return ""
}

func appendTexts(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		texts = append(texts, value)
	case []any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = appendTexts(texts, value[key])
		}
	}
	return texts
}

// RefusedTrace is what one refused batch has to do with a person.
type RefusedTrace struct {
	// Name is that of its file, and ID the last part of the subject that it was sent to.
	Name, ID string
	// Driver and Drive are empty if the batch gives none that can be read.
	Driver, Drive string
	// Mentioned says that it has the person's name or email. Its whole body is searched only if it has no driver.
	Mentioned bool
}

// CensusOfRefused returns a trace for every batch that is set aside.
func (a *Archive) CensusOfRefused(ctx context.Context, person *roster.History) ([]RefusedTrace, error) {
	names, err := a.store.AllRefused()
	if err != nil {
		return nil, err
	}
	var traces []RefusedTrace
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		refusal, err := a.store.ReadRefused(name)
		if errors.Is(err, blob.ErrUnreachable) {
			return nil, err
		}
		if err == nil { // One that cannot be read still goes with the session that it was sent to.
			traces = append(traces, traceRefused(name, refusal, person))
		}
	}
	return traces, nil
}

func traceRefused(name string, refusal store.Refusal, person *roster.History) RefusedTrace {
	batch, _ := refusal.Message().Decode() // With an error, it still has what could be read of the session.
	t := RefusedTrace{
		Name:   name,
		ID:     strings.TrimPrefix(refusal.Subject, wire.BatchSubjectPrefix),
		Driver: batch.Session.Driver,
		Drive:  batch.Session.Drive,
	}
	mention := firstMention(person.Mentions, []any{t.ID, refusal.Reason, refusal.Header, batch.Session})
	t.Mentioned = mention != "" || (t.Driver == "" && person.Mentions(string(unpacked(refusal.Body))))
	return t
}

// unpacked returns as much as can be read of a body in zstd, whatever its headers said, and any other body as it is.
func unpacked(body []byte) []byte {
	decoder, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(wire.MaxDecoded))
	if err != nil {
		return body
	}
	defer decoder.Close()
	if data, _ := io.ReadAll(io.LimitReader(decoder, wire.MaxDecoded)); len(data) > 0 {
		return data
	}
	return body
}
