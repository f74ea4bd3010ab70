package store

import (
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// A lost claim is recovered from a batch, so an old batch must not gain a meaning.
func TestABatchFromBeforeRigsKeepsThoseNamesToItself(t *testing.T) {
	const message = `{"format":1,"session":{"id":"a","started_at":"2026-01-05T09:00:00Z","rig":"r","reports":["pdf"]}}`
	for flags, wantsRig := range map[byte]bool{flagScene: false, flagScene | flagRig: true} {
		batch, err := decodeBatch("a.batch", append([]byte{flags, 0, 0, 0, 0}, message...), wire.Message.Decode)
		testkit.Check(t, err)
		if (batch.Session.Rig != "") != wantsRig || (batch.Session.Reports != nil) != wantsRig {
			t.Errorf("the flags %b gave %+v", flags, batch.Session)
		}
	}
}
