package tacho

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Limits on a session's tree of road users.
const (
	MaxRoadUsers = 1000
	MaxDepth     = 16
)

// RoadUser is someone in the scene other than the trainee.
type RoadUser struct {
	// ID is unique in the session's tree. See CheckID.
	ID string `json:"id"`
	// Parent is the road user that this one belongs to, as a trailer does to its
	// lorry. It is empty for a child of the session itself.
	Parent string `json:"parent,omitempty"`
	Name   string `json:"name,omitempty"`
	// Metadata is any JSON value, or empty.
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// Validate returns an error that names the first field that is wrong.
func (u RoadUser) Validate() error {
	var parentErr error
	if u.Parent != "" {
		parentErr = CheckID(u.Parent)
	}
	return firstError(
		inField("id", CheckID(u.ID)),
		inField("parent", parentErr),
		inField("name", CheckText(u.Name)),
		inField("metadata", checkMetadata(u.Metadata)),
	)
}

// Track is what one batch holds of one road user, or of the trainee, whose ID
// is empty. Its fields follow the same rules as those of a Batch.
type Track struct {
	RoadUser
	Times   []Micros
	Columns []Column
	Events  []Event
	Marks   []Mark
}

// Tracks returns the trainee's track and then the children's. They share memory
// with the batch.
func (b *Batch) Tracks() []Track {
	return append([]Track{b.traineeTrack()}, b.Children...)
}

func (b *Batch) traineeTrack() Track {
	return Track{Times: b.Times, Columns: b.Columns, Events: b.Events, Marks: b.Marks}
}

// Tree is the road users of a session, as far as its batches have told of them.
// The zero value is empty.
type Tree struct {
	// Users are in the order of their first appearance.
	Users []RoadUser
	index map[string]int // the place of each id in Users
}

// Add takes the children of the next batch. A road user's parent cannot change,
// though later batches may leave it out, and its first name and metadata stand.
//
// A parent must be in this batch or an earlier one, unless partial says that
// some earlier batches were not seen.
func (t *Tree) Add(children []Track, partial bool) error {
	if t.index == nil {
		t.index = map[string]int{}
	}
	for i, child := range children {
		if err := t.merge(child.RoadUser, partial); err != nil {
			return fmt.Errorf("children[%d].parent: %w", i, err)
		}
	}
	if len(t.Users) > MaxRoadUsers {
		return fmt.Errorf("children: the session is over the limit of %d road users", MaxRoadUsers)
	}
	for i, c := range children {
		if err := t.checkParents(c.ID, partial); err != nil {
			return fmt.Errorf("children[%d].parent: %w", i, err)
		}
	}
	return nil
}

// merge adds a road user, or fills in what was not known of it.
func (t *Tree) merge(declared RoadUser, partial bool) error {
	n, known := t.index[declared.ID]
	if !known {
		t.index[declared.ID] = len(t.Users)
		t.Users = append(t.Users, declared)
		return nil
	}
	user := &t.Users[n]
	if declared.Parent != "" && declared.Parent != user.Parent {
		// The parent may have been given only in a batch that was not seen.
		parentUnknown := partial && user.Parent == ""
		if !parentUnknown {
			return fmt.Errorf("that of %s cannot change within a session", declared.ID)
		}
		user.Parent = declared.Parent
	}
	if user.Name == "" {
		user.Name = declared.Name
	}
	if len(user.Metadata) == 0 {
		user.Metadata = declared.Metadata
	}
	return nil
}

// checkParents follows a road user's parents up to the session.
func (t *Tree) checkParents(id string, partial bool) error {
	var visited []string
	for id != "" {
		n, known := t.index[id]
		switch {
		case slices.Contains(visited, id):
			return fmt.Errorf("%s is its own ancestor", id)
		case len(visited) == MaxDepth:
			return fmt.Errorf("the tree is deeper than the limit of %d", MaxDepth)
		case !known && partial:
			return nil
		case !known:
			return fmt.Errorf("there is no road user %s in this batch or an earlier one", id)
		}
		visited = append(visited, id)
		id = t.Users[n].Parent
	}
	return nil
}

func (b *Batch) checkChildren() error {
	seen := map[string]bool{b.Session.ID: true}
	err := checkEach("children", b.Children, MaxRoadUsers, func(child Track) error {
		if seen[child.ID] {
			return fmt.Errorf("id: %q is not unique in the tree", child.ID)
		}
		seen[child.ID] = true
		if err := child.Validate(); err != nil {
			return err
		}
		return child.checkSamples(b.Session.Fork)
	})
	if err != nil {
		return err
	}
	// A parent may be in an earlier batch, or in the session that this one continues.
	partial := b.Seq > 0 || b.Session.Fork != nil
	var tree Tree
	return tree.Add(b.Children, partial)
}

// Fork makes a session continue a sealed one: it is that session before T, and
// its own batches from T on. Their times go on from T.
type Fork struct {
	ID string `json:"id"`
	T  Micros `json:"t_us"`
}

func (s *Session) checkFork() error {
	switch {
	case s.Fork == nil:
		return nil
	case s.Fork.ID == s.ID:
		return errors.New("fork.id: a session cannot continue itself")
	}
	return firstError(inField("fork.id", CheckID(s.Fork.ID)), inField("fork.t_us", CheckTime(s.Fork.T)))
}

// Attachment describes a file that goes with a session, such as its scenario.
// One that a sampler sends is a reference, to a file that is kept elsewhere.
type Attachment struct {
	// Name is unique in the session. See CheckID.
	Name string `json:"name"`
	// URI says where the file is, if Tacho does not store it. It is never fetched.
	URI  string `json:"uri,omitempty"`
	Size int64  `json:"size,omitempty"`
	// SHA256 is in lower-case hexadecimal.
	SHA256   string          `json:"sha256,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Replay marks the engine's own replay of the drive. Offset is then the
	// session time of its time zero, in seconds.
	Replay bool    `json:"replay,omitempty"`
	Offset float64 `json:"offset_s,omitempty"`
}

// Validate returns an error that names the first field that is wrong.
func (a Attachment) Validate() error {
	switch {
	case a.Size < 0:
		return errors.New("size: is negative")
	case a.SHA256 != "" && !sha256Pattern.MatchString(a.SHA256):
		return errors.New("sha256: must be 64 of 0-9 and a-f")
	case !isValidOffset(a.Offset):
		return fmt.Errorf("offset_s: %v is not within 7 days", a.Offset)
	}
	return firstError(
		inField("name", CheckID(a.Name)),
		inField("uri", CheckText(a.URI)),
		inField("metadata", checkMetadata(a.Metadata)),
	)
}

func checkAttachments(all []Attachment) error {
	seen := map[string]bool{}
	return checkEach("attachments", all, MaxChannels, func(a Attachment) error {
		switch {
		case seen[a.Name]:
			return fmt.Errorf("name: %q appears twice", a.Name)
		case a.URI == "":
			return errors.New("uri: is missing")
		}
		seen[a.Name] = true
		return a.Validate()
	})
}
