package outbox

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// files is what the store holds for one kind of receiver:
//
//	outbox/KIND/earlier.json, asked.json      see earlier.go
//	outbox/KIND/seen.json, followed.json      see compare.go
//	outbox/KIND/waiting/ID.json               a message
//	outbox/KIND/people/PERSON/COURSE/N.json   the ledger of a completion
//	sessions/S/outbox/KIND/ledger/N.json      the ledger of a drive
//	sessions/S/outbox/KIND/bodies/ID.json     the body of a message with the drive's verdict
//	sessions/S/outbox/KIND/people/PERSON      says that the drive counted towards a completion
//
// PERSON and COURSE are digests. Only a body names anybody, and it goes when it has been
// delivered. A verdict's body is in its session's folder so that any purge takes it along,
// even by an ingester that has no outbox.
type files struct {
	store *store.Store
	kind  string
}

func (f files) blobs() *blob.Store { return f.store.Blobs() }

func (f files) path(parts ...string) string {
	return path.Join("outbox", f.kind, path.Join(parts...))
}

func (f files) sessionPath(id string, parts ...string) string {
	return path.Join(path.Dir(store.SessionPath(id)), "outbox", f.kind, path.Join(parts...))
}

func (f files) messagePath(id string) string { return f.path("waiting", id+".json") }

func (f files) bodyPath(m message) string { return f.sessionPath(m.Session, "bodies", m.ID+".json") }

func (f files) ledgerPath(t topic) string {
	if t.Session != "" {
		return f.sessionPath(t.Session, "ledger")
	}
	return f.path("people", t.Person, t.Course)
}

func (f files) entryPath(t topic, n int) string {
	return path.Join(f.ledgerPath(t), fmt.Sprintf("%08d.json", n))
}

// digest stands for a text where that must be compared but not kept. No text has no digest.
func digest(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
