package blob

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
)

// writerKey names the metadata by which a write knows its own object.
const writerKey = "Tacho-Write"

// trustPutFor is how long one good write answers for the bucket, so that health
// checks cannot run up a bill.
const trustPutFor = 5 * time.Second

// bucket is the back end on an S3-compatible server. Its transport gives each
// request a time limit, so the calls here need no context of their own.
type bucket struct {
	client    minio.Core
	transport *transport
	name      string
	prefix    string

	// lastGoodPut is when a put last succeeded, or nil if a request has failed since.
	lastGoodPut atomic.Pointer[time.Time]
}

func (b *bucket) key(rel string) string {
	return path.Join(b.prefix, rel)
}

func (b *bucket) put(rel string, data []byte, mode Mode) error {
	writer := rand.Text()
	var options minio.PutObjectOptions
	if mode == Create {
		options.UserMetadata = map[string]string{writerKey: writer}
		options.SetMatchETagExcept("*")
	}
	err := b.retry(func(ctx context.Context) error { return b.putOnce(ctx, rel, data, options) })
	if errors.Is(err, fs.ErrExist) {
		// An earlier try, ours or a proxy's, may have succeeded and lost its answer.
		err = b.checkWriter(rel, writer)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return requestError{errors.New("the object was deleted while it was written")}
	}
	if err != nil {
		return err
	}
	b.lastGoodPut.Store(new(time.Now()))
	return nil
}

// putOnce makes one request to write an object.
func (b *bucket) putOnce(ctx context.Context, rel string, data []byte, options minio.PutObjectOptions) error {
	options.DisableContentSha256 = true
	body := bytes.NewReader(data)
	_, err := b.client.PutObject(ctx, b.name, b.key(rel), body, body.Size(), contentMD5(data), Digest(data), options)
	return err
}

// checkWriter returns fs.ErrExist if another write made the object.
func (b *bucket) checkWriter(rel, writer string) error {
	object, err := b.head(rel)
	if err != nil {
		return err
	}
	if object.Metadata.Get("X-Amz-Meta-"+writerKey) != writer {
		return fs.ErrExist
	}
	return nil
}

func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (b *bucket) head(rel string) (minio.ObjectInfo, error) {
	var object minio.ObjectInfo
	err := b.retry(func(ctx context.Context) error {
		var err error
		object, err = b.client.StatObject(ctx, b.name, b.key(rel), minio.StatObjectOptions{})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		// A HEAD has no body to say whether the key or the bucket is missing. A GET has.
		if _, err := b.read(rel, 1); err != nil {
			return object, err
		}
	}
	return object, err
}

func (b *bucket) read(rel string, limit int) ([]byte, error) {
	return b.readRange(rel, 0, limit)
}

func (b *bucket) readRange(rel string, from int64, limit int) ([]byte, error) {
	var data []byte
	err := b.retry(func(ctx context.Context) error {
		var err error
		data, err = b.getRange(ctx, rel, from, limit)
		return err
	})
	return data, err
}

// getRange makes one request for up to limit bytes of an object.
func (b *bucket) getRange(ctx context.Context, rel string, from int64, limit int) ([]byte, error) {
	var options minio.GetObjectOptions
	if limit != wholeFile {
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", from, from+int64(limit)-1))
	}
	body, _, header, err := b.client.GetObject(ctx, b.name, b.key(rel), options)
	if serverResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil // The object ends before the range starts.
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()

	if limit == wholeFile {
		return io.ReadAll(body)
	}
	if from > 0 && header.Get("Content-Range") == "" {
		return nil, errors.New("the server ignores ranges")
	}
	return io.ReadAll(io.LimitReader(body, int64(limit)))
}

// sync has nothing to do, because a server shows only what it has stored.
func (*bucket) sync(string) error {
	return nil
}

func (b *bucket) probe(int) error {
	last := b.lastGoodPut.Load()
	if last != nil && time.Since(*last) < trustPutFor {
		return nil
	}
	err := b.retry(func(ctx context.Context) error {
		err := b.putOnce(ctx, probeFile, nil, minio.PutObjectOptions{})
		// Every ingester writes this one key. If another's write is why this one is
		// throttled, that write answers for the bucket.
		if isThrottled(serverResponse(err)) && b.wasProbedSince(ctx, time.Now().Add(-trustPutFor)) {
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the bucket cannot be written: %w", err)
	}
	b.lastGoodPut.Store(new(time.Now()))
	return nil
}

// wasProbedSince reports whether the probe is known to have been written since a time.
func (b *bucket) wasProbedSince(ctx context.Context, since time.Time) bool {
	object, err := b.client.StatObject(ctx, b.name, b.key(probeFile), minio.StatObjectOptions{})
	return err == nil && object.LastModified.After(since)
}
