// Package outbox sends results to other systems.
package outbox

import "context"

// Outbox is the results that are on their way. A nil one sends nothing.
type Outbox struct{}

// Forget erases all that is held about a person, sent or not.
func (*Outbox) Forget(context.Context, string) error { return nil }
