// Package outbox sends results to other systems: drives' verdicts and courses' completions,
// as signed webhooks and as xAPI statements.
//
// Saving only says that a session has changed. For each receiver, a watcher (watch.go) then
// compares what holds now with what that receiver was last told (ledger.go), and stores a
// message for each difference. A sender (send.go) delivers the messages and removes them.
// Either step can run twice, and in any number of processes.
package outbox

import (
	"context"
	"log/slog"
	"sync"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/catalog"
)

// Outbox is the results that are on their way. A nil one has no store, and does nothing.
type Outbox struct {
	archive *archive.Archive
	routes  []route
	metrics *metrics
}

// route takes results to one receiver.
type route struct {
	watcher *watcher
	sender  *sender
}

// New returns the outbox of an archive. With no receivers it does no work, but can still
// forget a person. No two receivers may be of one kind.
func New(sessions *archive.Archive, index *catalog.Catalog, receivers []Receiver, log *slog.Logger) *Outbox {
	o := &Outbox{archive: sessions, metrics: newMetrics()}
	for _, receiver := range receivers {
		files := files{store: sessions.Store(), kind: receiver.kind}
		log := log.With("receiver", receiver.kind)
		sender := newSender(receiver, files, o.metrics, log)
		watcher := &watcher{
			receiver: receiver,
			files:    files,
			archive:  sessions,
			catalog:  index,
			sender:   sender,
			log:      log,
			changed:  map[subject]bool{},
			failed:   map[subject]error{},
		}
		o.routes = append(o.routes, route{watcher, sender})
	}
	return o
}

// Begin notes which results a receiver that is new to the store will not be sent unasked.
// Call it before any drive is saved. If it fails, Run tries again and reports why.
func (o *Outbox) Begin(ctx context.Context) {
	for _, r := range o.all() {
		r.watcher.report(ctx, r.watcher.begin(ctx))
	}
}

// Run sends results until ctx ends. With no receivers, it returns at once.
func (o *Outbox) Run(ctx context.Context) {
	var parts sync.WaitGroup
	for _, r := range o.all() {
		parts.Go(func() { r.watcher.run(ctx) })
		parts.Go(func() { r.sender.run(ctx) })
	}
	parts.Wait()
}

// Changed says that a session has had a batch or an edit. It never waits for a store or a receiver.
func (o *Outbox) Changed(id string) {
	for _, r := range o.all() {
		r.watcher.mark(subject{session: id})
	}
}

func (o *Outbox) all() []route {
	if o == nil {
		return nil
	}
	return o.routes
}
