package pages

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tacho-telemetry/tacho/internal/session"
)

type roadUser struct {
	session.Child
	Kind string
	// Owner is its parent's name.
	Owner string
}

// roadUsers returns the other road users in order of appearance. One with no name is given its id.
func roadUsers(info *session.Info) []roadUser {
	var users []roadUser
	for _, child := range info.Children {
		var metadata struct{ Kind string }
		_ = json.Unmarshal(child.Metadata, &metadata) // It may be any JSON, or none.
		child.Name = cmp.Or(child.Name, child.ID)
		users = append(users, roadUser{Child: child, Kind: metadata.Kind, Owner: roadUserName(info, child.Parent)})
	}
	slices.SortStableFunc(users, func(a, b roadUser) int { return cmp.Compare(a.Start, b.Start) })
	return users
}

// roadUserName returns a road user's name, or else its id.
func roadUserName(info *session.Info, id string) string {
	for _, child := range info.Children {
		if child.ID == id {
			return cmp.Or(child.Name, id)
		}
	}
	return id
}
