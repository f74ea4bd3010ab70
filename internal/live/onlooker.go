package live

import (
	"context"
	"errors"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/roster"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Onlooker is the wall as one request sees it at one moment. It has only the drives that the
// request's scope has. Once the roster has people, each has the driver that its session has or will have.
type Onlooker struct {
	follower *Follower
	people   *roster.Roster
	scope    access.Scope
	describe func(id string) (*session.Info, error)
}

// Onlooker returns the wall for the scope in a context. describe is Archive.Describe, or a cache of it.
func (f *Follower) Onlooker(ctx context.Context, describe func(id string) (*session.Info, error)) (*Onlooker, error) {
	scope := access.ScopeOf(ctx)
	people, err := f.archive.Roster().Current()
	if err != nil && scope.IsLimited() {
		return nil, err
	}
	if err != nil {
		people = new(roster.Roster) // The wall can do without names.
	}
	return &Onlooker{follower: f, people: people, scope: scope, describe: describe}, nil
}

// Drives is Wall.Drives. Those that are not seen count for nothing, not even as more.
func (o *Onlooker) Drives(limit int) (drives []Drive, more bool) {
	return o.follower.wall.drivesAs(limit, o.see)
}

// Past is Wall.Past.
func (o *Onlooker) Past() []Drive {
	var drives []Drive
	for _, heard := range o.follower.wall.Past() {
		if drive, isSeen := o.see(heard); isSeen {
			drives = append(drives, drive)
		}
	}
	return drives
}

// Drive is Wall.Drive.
func (o *Onlooker) Drive(id string) (drive Drive, isSeen bool) {
	heard, onWall := o.follower.wall.Drive(id)
	if !onWall {
		return Drive{}, false
	}
	return o.see(heard)
}

// NameOf returns what to call a driver.
func (o *Onlooker) NameOf(driver string) string { return o.people.NameOf(driver) }

// see returns a drive with its driver, and reports whether the scope has it.
func (o *Onlooker) see(drive Drive) (Drive, bool) {
	if !o.people.HasPeople() {
		return drive, o.people.Sees(o.scope, drive.Driver)
	}
	stored, err := o.describe(drive.ID)
	if err == nil && isSameDrive(drive.Drive, stored.Drive) && (drive.Drive != "" || drive.Driver == "") {
		drive.Driver = stored.Driver
	} else {
		drive.Driver = o.follower.withSeated(headerOf(drive)).Driver
	}
	// A drive's card also shows the session with its id, which may be another drive's.
	isIDSeen := errors.Is(err, session.ErrNotFound) || (err == nil && o.people.Sees(o.scope, stored.Driver))
	return drive, !o.scope.IsLimited() || (isIDSeen && o.people.Sees(o.scope, drive.Driver))
}
