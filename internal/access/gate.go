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
	list func() ([]Token, error)
	log  *slog.Logger
	// active has the tokens in force, by their ID. Each reading replaces the whole map.
	active atomic.Pointer[map[string]Token]

	// mu lets one reading run at a time, and guards the fields below.
	mu sync.Mutex
	// lastRead is when the last reading began.
	lastRead time.Time
	// failing says that the last reading failed, which has then been logged.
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
	token, ok := g.find(hash(secret))
	if ok || !secrets.MatchString(secret) {
		return token, ok
	}
	g.Reread()
	return g.find(hash(secret))
}

// Holds reports whether a token that Check returned is still in force.
func (g *Gate) Holds(t Token) bool {
	_, ok := g.find(t.SHA256)
	return ok
}

func (g *Gate) find(hash string) (Token, bool) {
	token, ok := g.withID(Token{SHA256: hash}.ID())
	if !ok || token.SHA256 != hash {
		return Token{}, false
	}
	return token, true
}

// withID returns the token in force that has an ID. An ID is no secret, so it proves nothing.
func (g *Gate) withID(id string) (Token, bool) {
	active := *g.active.Load()
	token, ok := active[id]
	return token, ok
}

// Run notices revocations until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	for ctx.Err() == nil {
		g.Reread()
		select {
		case <-ctx.Done():
		case <-time.After(rereadEvery):
		}
	}
}

// Reread notices at once what has been made or revoked. It keeps the tokens that it knows while the store is out of reach.
func (g *Gate) Reread() {
	asked := time.Now()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastRead.After(asked) {
		return // Another reading began while this one waited, and that will do.
	}
	time.Sleep(rereadGap - time.Since(g.lastRead))
	g.lastRead = time.Now()

	tokens, err := g.list()
	if err != nil {
		if !g.failing {
			g.log.Error("cannot read the tokens, so new and revoked ones go unnoticed", "error", err)
		}
		g.failing = true
		return
	}
	g.failing = false

	active := map[string]Token{}
	for _, t := range tokens {
		if !t.Revoked {
			active[t.ID()] = t
		}
	}
	g.active.Store(&active)
}
