package store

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
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
)

// bucket is the back end on an S3-compatible server. Its transport gives each
// request a time limit, so the calls here need no context of their own.
type bucket struct {
	client    minio.Core
	transport *transport
	name      string
	prefix    string

	survey survey
	// provenAt is when a put last succeeded, or nil if a request has failed since.
	provenAt atomic.Pointer[time.Time]
}

func (b *bucket) key(rel string) string { return path.Join(b.prefix, rel) }

// requestError does not unwrap to its cause, lest a connection that ends early
// be taken for a file that does.
type requestError struct{ cause error }

func (e requestError) Error() string        { return fmt.Sprintf("%v: %v", ErrUnreachable, e.cause) }
func (e requestError) Is(target error) bool { return target == ErrUnreachable }

// answer returns what the server said, or the zero value if it did not.
func answer(err error) minio.ErrorResponse {
	if failed, ok := errors.AsType[requestError](err); ok {
		err = failed.cause
	}
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response
}

const tries = 4

// try repeats a request that may go better next time. That includes 409, which
// says that two conditional writes met, and not that either of them won.
func (b *bucket) try(request func(context.Context) error) error {
	for n, pause := 1, 100*time.Millisecond; ; n, pause = n+1, 3*pause {
		err := request(context.Background())
		response := answer(err)
		switch status := response.StatusCode; {
		case err == nil:
			return nil
		case response.Code == minio.NoSuchKey:
			return fs.ErrNotExist
		case status == http.StatusPreconditionFailed:
			return fs.ErrExist
		case n == tries, b.transport.life.Err() != nil:
		case status < 300, status >= 500, status == http.StatusConflict, status == http.StatusRequestTimeout,
			status == http.StatusTooManyRequests, response.Code == "RequestTimeout":
			time.Sleep(pause)
			continue
		}
		b.provenAt.Store(nil)
		return requestError{err}
	}
}

// writerKey names the metadata by which a write knows its own object.
const writerKey = "Tacho-Write"

func (b *bucket) put(rel string, data []byte, mode Mode) error {
	options, writer := minio.PutObjectOptions{DisableContentSha256: true}, rand.Text()
	if mode == Create {
		options.UserMetadata = map[string]string{writerKey: writer}
		options.SetMatchETagExcept("*")
	}
	err := b.try(func(ctx context.Context) error {
		_, err := b.client.PutObject(ctx, b.name, b.key(rel), bytes.NewReader(data), int64(len(data)), contentMD5(data), digest(data), options)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		// An earlier try, ours or a proxy's, may have succeeded and lost its answer.
		var has minio.ObjectInfo
		if has, err = b.head(rel); err == nil && has.Metadata.Get("X-Amz-Meta-"+writerKey) != writer {
			return fs.ErrExist
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return requestError{errors.New("the object was deleted while it was written")}
	} else if err == nil {
		b.provenAt.Store(new(time.Now()))
	}
	return err
}

func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (b *bucket) head(rel string) (info minio.ObjectInfo, err error) {
	err = b.try(func(ctx context.Context) (err error) {
		info, err = b.client.StatObject(ctx, b.name, b.key(rel), minio.StatObjectOptions{})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) { // a HEAD has no body to say whether the key or the bucket is missing
		if _, readErr := b.read(rel, 1); readErr != nil {
			err = readErr
		}
	}
	return info, err
}

func (b *bucket) read(rel string, limit int) ([]byte, error) { return b.readRange(rel, 0, limit) }

func (b *bucket) readRange(rel string, from int64, limit int) (data []byte, err error) {
	var options minio.GetObjectOptions
	if limit != whole {
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", from, from+int64(limit)-1))
	}
	err = b.try(func(ctx context.Context) error {
		body, _, header, err := b.client.GetObject(ctx, b.name, b.key(rel), options)
		if answer(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
			data = nil // the object ends before the range
			return nil
		} else if err != nil {
			return err
		}
		defer body.Close()
		switch {
		case limit == whole:
			data, err = io.ReadAll(body)
		case from > 0 && header.Get("Content-Range") == "":
			err = errors.New("the server ignores ranges")
		default:
			data, err = io.ReadAll(io.LimitReader(body, int64(limit)))
		}
		return err
	})
	return data, err
}

const pageSize = 1000

// How far walk goes, as the delimiter of a listing.
const (
	deep    = ""
	shallow = "/"
)

// walk visits what is under dir, by its path from there. A shallow walk shows
// each folder as one object with only a name.
func (b *bucket) walk(dir, delimiter string, visit func(name string, o minio.ObjectInfo)) error {
	prefix := b.key(dir) + "/"
	for token := ""; ; {
		var page minio.ListBucketV2Result
		err := b.try(func(context.Context) (err error) {
			page, err = b.client.ListObjectsV2(b.name, prefix, "", token, delimiter, pageSize)
			return err
		})
		if err != nil {
			return err
		}
		for _, o := range page.Contents {
			if !strings.HasSuffix(o.Key, "/") { // as some tools mark a folder
				visit(strings.TrimPrefix(o.Key, prefix), o)
			}
		}
		for _, folder := range page.CommonPrefixes {
			visit(path.Base(folder.Prefix), minio.ObjectInfo{})
		}
		if token = page.NextContinuationToken; !page.IsTruncated {
			return nil
		}
	}
}

// list takes one listing, however many folders it is asked for.
func (b *bucket) list(parent string, dirs ...string) (names [][]string, version string, err error) {
	names = make([][]string, len(dirs))
	var sum uint64
	if len(dirs) == 1 {
		err = b.walk(path.Join(parent, dirs[0]), shallow, func(name string, o minio.ObjectInfo) {
			names[0], sum = append(names[0], name), fold(sum, o)
		})
	} else {
		err = b.walk(parent, deep, func(name string, o minio.ObjectInfo) {
			dir, name, _ := strings.Cut(name, "/")
			if i := slices.Index(dirs, dir); i == 0 {
				names[i], sum = append(names[i], name), fold(sum, o)
			} else if i > 0 {
				names[i] = append(names[i], name)
			}
		})
	}
	for i := range names {
		slices.Sort(names[i])
		names[i] = slices.Compact(names[i])
	}
	return names, strconv.FormatUint(sum, 36), err
}

func (b *bucket) stat(dir string) (files []entry, err error) {
	err = b.walk(dir, deep, func(name string, o minio.ObjectInfo) { files = append(files, entry{name, o.Size, o.LastModified}) })
	return files, err
}

func (b *bucket) remove(rel string) error {
	var objects []minio.ObjectInfo
	folders := map[string]bool{}
	err := b.walk(rel, deep, func(name string, o minio.ObjectInfo) {
		if objects = append(objects, minio.ObjectInfo{Key: o.Key}); strings.Contains(name, "/") {
			folders[path.Dir(o.Key)] = true
		}
	})
	if err != nil {
		return err
	}
	for folder := range folders { // a server with real folders lists the empty ones too
		objects = append(objects, minio.ObjectInfo{Key: folder})
	}
	if len(objects) > 0 {
		if err := b.abortUploads(rel); err != nil {
			return err
		}
	}
	for page := range slices.Chunk(objects, pageSize) {
		err := b.try(func(ctx context.Context) error {
			results, err := b.client.RemoveObjectsWithIter(ctx, b.name, slices.Values(page), minio.RemoveObjectsOptions{})
			if err != nil {
				return err
			}
			for result := range results {
				if result.Err != nil && answer(result.Err).Code != minio.NoSuchKey {
					err = result.Err
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	err = b.try(func(ctx context.Context) error {
		return b.client.RemoveObject(ctx, b.name, b.key(rel), minio.RemoveObjectOptions{})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// sync has nothing to do: a server shows only what it has stored.
func (*bucket) sync(string) error { return nil }

// provenFor is how long one good write answers for the bucket, so that health
// checks cannot run up a bill.
const provenFor = 5 * time.Second

func (b *bucket) probe(int) error {
	if at := b.provenAt.Load(); at != nil && time.Since(*at) < provenFor {
		return nil
	}
	if err := b.put(probeFile, nil, Replace); err != nil {
		return fmt.Errorf("the bucket cannot be written: %w", err)
	}
	return nil
}
