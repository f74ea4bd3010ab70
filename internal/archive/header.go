package archive

import (
	"errors"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/derive"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// claim is a session's claim as it was read, or as it was recovered.
type claim struct {
	store.Claim
	// lost is nil if the claim was read from its file. Otherwise it says what is
	// wrong with that file, and the claim was recovered from a batch.
	lost error
}

// header is all that a session is built from, except its batches.
type header struct {
	derive.Header
	claim claim
}

// readClaim reads a session's claim. If that is lost, it takes the header of the
// first batch that can be read, with today's rules.
func (a *Archive) readClaim(id string, inputs store.Inputs) (claim, error) {
	stored, claimErr := a.store.ReadClaim(id)
	if !blob.IsLost(claimErr) {
		return claim{Claim: stored}, claimErr
	}
	for _, seq := range inputs.Batches {
		batch, err := a.store.ReadBatch(id, seq)
		if errors.Is(err, blob.ErrUnreachable) {
			return claim{}, err
		}
		if err == nil {
			return claim{Claim: store.Claim{Session: batch.Session, Rules: a.Rules()}, lost: claimErr}, nil
		}
	}
	return claim{}, claimErr
}

// readHeader reads a session's claim, its edits and, for a fork, its origins.
// A file that is lost is no error: the header lists it.
func (a *Archive) readHeader(id string, inputs store.Inputs) (header, error) {
	claim, err := a.readClaim(id, inputs)
	if err != nil {
		return header{}, err
	}
	return a.readHeaderWith(claim, inputs)
}

// readHeaderWith is readHeader for a caller that has read the claim.
func (a *Archive) readHeaderWith(claim claim, inputs store.Inputs) (header, error) {
	id := claim.Session.ID
	h := header{claim: claim}
	h.Sent = claim.Session
	h.Rules = claim.Rules
	h.Inputs = inputs.Counts()
	if claim.lost != nil {
		h.Lost = append(h.Lost, lostFile(claim.lost))
	}

	for n := 1; n <= h.Inputs.Edits; n++ {
		edit, err := a.store.ReadEdit(id, n)
		if blob.IsLost(err) {
			h.Lost = append(h.Lost, lostFile(err))
			continue
		}
		if err != nil {
			return header{}, err
		}
		h.Edits = append(h.Edits, journal.Entry{N: n, Edit: edit})
	}
	journal.MarkUndone(h.Edits)

	if fork := h.Sent.Fork; fork != nil {
		// Any other fault of this file is reported when the copy is read.
		origin, err := a.store.ReadOrigin(id)
		if errors.Is(err, blob.ErrUnreachable) {
			return header{}, err
		}
		h.Origins = origin.Sessions
		if h.Origins == nil {
			h.Origins = []string{fork.ID}
		}
	}
	return h, nil
}

// lostFile describes the file that err is about.
func lostFile(err error) derive.LostFile {
	file := derive.LostFile{Err: err}
	if fileErr, ok := errors.AsType[*blob.FileError](err); ok {
		file.Path = fileErr.Path
	}
	return file
}

// currentHeader lists a session's inputs and reads its header.
func (a *Archive) currentHeader(id string) (header, error) {
	inputs, err := a.inputs(id)
	if err != nil {
		return header{}, err
	}
	return a.readHeader(id, inputs)
}

// state returns a session as its edits leave it, without reading its samples.
func (a *Archive) state(id string) (journal.State, error) {
	h, err := a.currentHeader(id)
	if err != nil {
		return journal.State{}, err
	}
	return h.State(), nil
}

// Journal returns a session's edits, oldest first.
func (a *Archive) Journal(id string) ([]journal.Entry, error) {
	h, err := a.currentHeader(id)
	if err != nil {
		return nil, err
	}
	// Only deriving finds out which edits do not apply. Without session.json, none is marked.
	skipped := map[int]string{}
	if info, err := a.store.ReadSession(id); err == nil {
		for _, skip := range info.Skipped {
			skipped[skip.N] = skip.Reason
		}
	}
	for i, entry := range h.Edits {
		h.Edits[i].Skipped = skipped[entry.N]
	}
	return h.Edits, nil
}
