package broker

import (
	"context"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"
)

// snapshotReader joins the chunks in which a server sends a stream's snapshot.
type snapshotReader struct {
	ctx    context.Context
	chunks *nats.Subscription
	unread []byte
	ended  bool
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		if err := r.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// receive takes the next chunk, and asks for more. An empty one ends the snapshot.
func (r *snapshotReader) receive() error {
	chunk, err := r.chunks.NextMsgWithContext(r.ctx)
	if err != nil {
		return err
	}
	if status := chunk.Header.Get("Status"); status != "" && status != "204" {
		return fmt.Errorf("the snapshot failed: %s %s", status, chunk.Header.Get("Description"))
	}
	r.unread = chunk.Data
	r.ended = len(chunk.Data) == 0
	if chunk.Reply == "" {
		return nil
	}
	return chunk.Respond(nil)
}
