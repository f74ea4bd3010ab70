package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// JetStream keeps a message's bytes in a block for as long as any neighbour is wanted, and
// no request makes it drop them. So an erasure copies what is still wanted to new files.

// These are in the server's folder, beside server.JetStreamStoreDir.
const (
	// newFilesDir has the copy until that is whole.
	newFilesDir = "rewrite"
	// oldFilesDir has the files that the copy replaces, until they are removed.
	oldFilesDir = "replaced"
)

// Drop names the sessions whose waiting batches and notices a rewrite leaves out.
type Drop struct {
	// Purged keep the notice that tells a sampler of the purge.
	Purged []string
	// Hidden lose that too, so that nothing has their ids. An id may be in both lists.
	Hidden []string
}

// Rewrite leaves nothing in the server's files of any message that has been acknowledged,
// replaced or dropped. Every other message keeps its number and its time.
//
// Clients are disconnected meanwhile, as in a restart. After a failure or a crash, the
// server has either all of its old files or all of the new ones.
func (e *Embedded) Rewrite(ctx context.Context, drop Drop) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.server.Running() {
		return errors.New("the broker is not running")
	}
	e.stop()
	err := e.copyStreams(ctx, drop)
	if err == nil {
		err = e.swapFiles()
	}
	return errors.Join(err, e.start())
}

// copyStreams fills newFilesDir, and makes it durable.
func (e *Embedded) copyStreams(ctx context.Context, drop Drop) error {
	from, err := openOffline(e.dir)
	if err != nil {
		return err
	}
	defer from.close()
	newDir := filepath.Join(e.dir, newFilesDir)
	to, err := openOffline(newDir)
	if err != nil {
		return err
	}
	err = from.dropSessions(ctx, drop)
	if err == nil {
		err = from.copyTo(ctx, to)
	}
	to.close()
	if err != nil {
		return err
	}
	return syncTree(newDir)
}

func (e *Embedded) swapFiles() error {
	var files disk.OS
	inUse := filepath.Join(e.dir, server.JetStreamStoreDir)
	if err := files.Rename(inUse, filepath.Join(e.dir, oldFilesDir)); err != nil {
		return err
	}
	if err := files.Rename(filepath.Join(e.dir, newFilesDir, server.JetStreamStoreDir), inUse); err != nil {
		return err
	}
	return files.SyncDir(e.dir)
}

// finishRewrite removes what a rewrite has left. If that was cut off between its two
// renames, it first puts the old files back.
func (e *Embedded) finishRewrite() error {
	var files disk.OS
	inUse := filepath.Join(e.dir, server.JetStreamStoreDir)
	old := filepath.Join(e.dir, oldFilesDir)
	if isMissing(inUse) && !isMissing(old) {
		if err := files.Rename(old, inUse); err != nil {
			return err
		}
	}
	for _, leftover := range []string{old, filepath.Join(e.dir, newFilesDir)} {
		if isMissing(leftover) {
			continue
		}
		// The renames must be durable before the other set of files goes.
		if err := files.SyncDir(e.dir); err != nil {
			return err
		}
		if err := files.RemoveAll(leftover); err != nil {
			return err
		}
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return disk.OS{}.SyncDir(path)
		}
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

// offline is a server on a folder that only this process can reach, with a client.
type offline struct {
	server *server.Server
	conn   *nats.Conn
	js     jetstream.JetStream
}

func openOffline(dir string) (*offline, error) {
	started, err := server.NewServer(&server.Options{
		ServerName:        "tacho",
		DontListen:        true,
		NoSigs:            true,
		JetStream:         true,
		StoreDir:          dir,
		JetStreamMaxStore: maxStoreBytes,
	})
	if err != nil {
		return nil, err
	}
	o := &offline{server: started}
	started.Start()
	if !started.ReadyForConnections(requestTimeout) {
		o.close()
		return nil, fmt.Errorf("the broker cannot open %s", dir)
	}
	o.conn, err = nats.Connect("", nats.InProcessServer(started), nats.Timeout(time.Minute))
	if err == nil {
		o.js, err = jetstream.New(o.conn)
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *offline) close() {
	if o.conn != nil {
		o.conn.Close()
	}
	o.server.Shutdown()
	o.server.WaitForShutdown()
}

func (o *offline) dropSessions(ctx context.Context, drop Drop) error {
	batches, err := o.js.Stream(ctx, StreamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil // No ingester has prepared this server yet.
	}
	if err != nil {
		return err
	}
	notices, err := o.js.Stream(ctx, noticeStream)
	if err != nil {
		return err
	}
	isHidden := map[string]bool{}
	for _, id := range drop.Purged {
		isHidden[id] = false
	}
	for _, id := range drop.Hidden {
		isHidden[id] = true
	}
	for id, hidden := range isHidden {
		if err := batches.Purge(ctx, jetstream.WithPurgeSubject(wire.BatchSubjectPrefix+id)); err != nil {
			return err
		}
		if hidden {
			err = notices.Purge(ctx, jetstream.WithPurgeSubject(noticeSubjectsOf(id)))
		} else {
			err = dropNotices(ctx, notices, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noticeSubjectsOf matches the notice of every drive that was sent under an id.
func noticeSubjectsOf(id string) string {
	return "$KV." + wire.NoticeBucket + "." + wire.NoticeKey(id, "*")
}

// dropNotices keeps a notice that says only that the session is purged. A rig that still
// has the drive lets go of it when it reads that.
func dropNotices(ctx context.Context, notices jetstream.Stream, id string) error {
	info, err := notices.Info(ctx, jetstream.WithSubjectFilter(noticeSubjectsOf(id)))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		message, err := notices.GetLastMsgForSubject(ctx, subject)
		if err != nil {
			return err
		}
		var notice wire.Notice
		if json.Unmarshal(message.Data, &notice) == nil && notice.Purged {
			continue
		}
		if err := notices.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return err
		}
	}
	return nil
}

// copyTo copies every stream, with its consumers.
func (o *offline) copyTo(ctx context.Context, to *offline) error {
	var names []string
	lister := o.js.StreamNames(ctx)
	for name := range lister.Name() {
		names = append(names, name)
	}
	if err := lister.Err(); err != nil {
		return err
	}
	for _, name := range names {
		if err := o.copyStream(ctx, name, to); err != nil {
			return fmt.Errorf("copying the stream %s: %w", name, err)
		}
	}
	return nil
}

// copyStream restores a snapshot, which has only the messages that the stream still counts.
func (o *offline) copyStream(ctx context.Context, name string, to *offline) error {
	chunks, err := o.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return err
	}
	request, err := json.Marshal(server.JSApiStreamSnapshotRequest{DeliverSubject: chunks.Subject})
	if err != nil {
		return err
	}
	answer, err := o.conn.RequestWithContext(ctx, fmt.Sprintf(server.JSApiStreamSnapshotT, name), request)
	if err != nil {
		return err
	}
	var snapshot server.JSApiStreamSnapshotResponse
	if err := json.Unmarshal(answer.Data, &snapshot); err != nil {
		return err
	}
	if err := snapshot.ToError(); err != nil {
		return err
	}
	if _, err := to.server.GlobalAccount().RestoreStreamV2(snapshot.Config, &snapshotReader{ctx: ctx, chunks: chunks}); err != nil {
		return err
	}

	copied, err := to.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	if count := copied.CachedInfo().State.Msgs; count != snapshot.State.Msgs {
		return fmt.Errorf("the copy has %d of its %d messages", count, snapshot.State.Msgs)
	}
	return nil
}
