package access

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// rereadEvery is how long a revoked token may go on working.
	rereadEvery = 2 * time.Second
	// rereadGap bounds the reading that wrong secrets can cause.
	rereadGap = 100 * time.Millisecond
)

// Gate knows the tokens that are in force.
type Gate struct {
	list   func() ([]Token, error)
	log    *slog.Logger
	active atomic.Pointer[map[string]Token] // by hash

	mu      sync.Mutex
	read    time.Time // when the last reading began
	failing bool
}

// NewGate returns a gate that lets nobody in until it has read the list.
func NewGate(list func() ([]Token, error), log *slog.Logger) *Gate {
	g := &Gate{list: list, log: log}
	g.active.Store(&map[string]Token{})
	return g
}

// Check returns the token that a secret belongs to. One that was just made works at once.
func (g *Gate) Check(secret string) (Token, bool) {
	t, ok := (*g.active.Load())[hash(secret)]
	if !ok && secrets.MatchString(secret) {
		g.reread()
		t, ok = (*g.active.Load())[hash(secret)]
	}
	return t, ok
}

// Holds reports whether a token that Check returned is still in force.
func (g *Gate) Holds(t Token) bool {
	_, ok := (*g.active.Load())[t.SHA256]
	return ok
}

// Run notices revocations until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	for ctx.Err() == nil {
		g.reread()
		select {
		case <-ctx.Done():
		case <-time.After(rereadEvery):
		}
	}
}

// reread keeps the tokens that it knows while the store is out of reach.
func (g *Gate) reread() {
	asked := time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.read.After(asked) {
		return
	}
	time.Sleep(rereadGap - time.Since(g.read))
	g.read = time.Now()
	tokens, err := g.list()
	if err != nil && !g.failing {
		g.log.Error("cannot read the tokens, so new and revoked ones go unnoticed", "error", err)
	}
	if g.failing = err != nil; g.failing {
		return
	}
	active := map[string]Token{}
	for _, t := range tokens {
		if !t.Revoked {
			active[t.SHA256] = t
		}
	}
	g.active.Store(&active)
}
