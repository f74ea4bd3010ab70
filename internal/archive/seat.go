package archive

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/journal"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// seatAuthor is the author of the edit that gives a drive to whoever was seated at its rig.
const seatAuthor = "the rig's seat"

// giveSeatedDriver gives a drive with no driver to whoever was seated at its rig when it
// started, by an edit. It returns the session's inputs as they then are.
//
// It runs before any of the drive's batches is stored. So every seal has the driver, and
// after a crash the batch comes again and finds the work done or still to do. The edit
// takes its number by creating a file, so of two ingesters only one adds it.
func (a *Archive) giveSeatedDriver(owner claim, inputs store.Inputs) (store.Inputs, error) {
	sent := owner.Session
	if sent.Rig == "" || roster.Key(sent.Driver) != "" {
		return inputs, nil
	}
	person, seated, err := a.roster.Occupant(sent.Rig, sent.StartedAt)
	if errors.Is(err, blob.ErrDamaged) || errors.Is(err, blob.ErrNewer) {
		a.log.Warn("saving a drive with no driver, since its rig's seat cannot be read", "session", sent.ID, "error", err)
		return inputs, nil
	}
	if err != nil || !seated {
		return inputs, err
	}

	edit := journal.Edit{At: time.Now().UTC().Truncate(time.Millisecond), Author: seatAuthor, Driver: &person.Name}
	for {
		inputs, err = a.listInputs(sent.ID)
		if err != nil {
			return inputs, err
		}
		h, err := a.readHeaderWith(owner, inputs)
		if err != nil {
			return inputs, err
		}
		if i := slices.IndexFunc(h.Edits, func(e journal.Entry) bool { return e.Driver != nil }); i >= 0 {
			return inputs, a.makeDurable(sent.ID, h.Edits[i])
		}
		number := h.Inputs.Edits + 1
		err = a.store.CreateEdit(sent.ID, number, edit)
		if !errors.Is(err, fs.ErrExist) {
			return inputs.WithEdit(number), err
		}
	}
}

// makeDurable is for an edit that another process has written, and may not have synced yet.
// Creating a file that exists changes nothing, but syncs its folder.
func (a *Archive) makeDurable(id string, entry journal.Entry) error {
	if err := a.store.CreateEdit(id, entry.N, entry.Edit); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
