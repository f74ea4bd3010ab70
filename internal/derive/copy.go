package derive

import (
	"slices"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
)

// Copier makes a fork's copy of its original: the original's batches, cut off at
// the fork's moment.
type Copier struct {
	// header is the least that makes a copy a valid batch of the fork.
	header tacho.Session
	moment tacho.Micros
	// undeclared has the original's road users that no copy has declared yet.
	undeclared map[string]tacho.RoadUser
	// next is the number of the next copy. A gap in the original skips a number.
	next int
	// reached is the time of the trainee's latest sample in the original's batches so far.
	reached tacho.Micros
}

// NewCopier returns a copier for a fork of the original.
func NewCopier(fork tacho.Session, original *session.Info) *Copier {
	c := &Copier{
		header:     tacho.Session{ID: fork.ID, Drive: fork.Drive, StartedAt: fork.StartedAt},
		moment:     fork.Fork.T,
		undeclared: map[string]tacho.RoadUser{},
	}
	for _, child := range original.Children {
		c.undeclared[child.ID] = child.RoadUser
	}
	return c
}

// Copy takes the original's next batch, which it may change. It returns nil if
// the batch has nothing before the moment.
func (c *Copier) Copy(batch *tacho.Batch, afterGap bool) *tacho.Batch {
	trainee := c.cut(batch.Tracks()[0])
	if afterGap {
		c.next++
	}
	if afterGap && c.reached < c.moment {
		// The fork's own batches may all come, so only this mark keeps it from a pass.
		const label = "1 stretch of the drive that this one continues"
		trainee.Marks = append(trainee.Marks, tacho.Mark{T: c.reached, Kind: tacho.MarkLost, Label: label})
	}
	if len(batch.Times) > 0 {
		c.reached = batch.Times[len(batch.Times)-1]
	}
	var children []tacho.Track
	for _, child := range batch.Children {
		child = c.cut(child)
		if !isEmpty(child) {
			children = append(children, child)
		}
	}
	if isEmpty(trainee) && len(children) == 0 {
		return nil
	}
	copied := &tacho.Batch{
		Session:  c.header,
		Seq:      c.next,
		Times:    trainee.Times,
		Columns:  trainee.Columns,
		Events:   trainee.Events,
		Marks:    trainee.Marks,
		Children: c.declare(children),
	}
	c.next++
	return copied
}

// declare gives each road user its full declaration the first time that it is
// copied. It adds an empty track for any parent that has not been declared.
func (c *Copier) declare(children []tacho.Track) []tacho.Track {
	// The list grows as parents are added, and each of those is declared in its turn.
	for i := 0; i < len(children); i++ {
		user, isFirst := c.undeclared[children[i].ID]
		if !isFirst {
			continue
		}
		delete(c.undeclared, user.ID)
		children[i].RoadUser = user

		_, parentIsUndeclared := c.undeclared[user.Parent]
		isParent := func(t tacho.Track) bool { return t.ID == user.Parent }
		if parentIsUndeclared && !slices.ContainsFunc(children, isParent) {
			children = append(children, tacho.Track{RoadUser: tacho.RoadUser{ID: user.Parent}})
		}
	}
	return children
}

// cut drops all that a track has at or after the moment.
func (c *Copier) cut(track tacho.Track) tacho.Track {
	kept, _ := slices.BinarySearch(track.Times, c.moment)
	track.Times = track.Times[:kept]
	for i := range track.Columns {
		track.Columns[i].Values = track.Columns[i].Values[:kept]
	}
	track.Events = slices.DeleteFunc(track.Events, func(e tacho.Event) bool { return e.T >= c.moment })
	track.Marks = slices.DeleteFunc(track.Marks, func(m tacho.Mark) bool { return m.T >= c.moment })
	return track
}

func isEmpty(track tacho.Track) bool {
	return len(track.Times) == 0 && len(track.Events) == 0 && len(track.Marks) == 0
}
