package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"

	"github.com/minio/minio-go/v7"
)

// This file moves uploads to and from a bucket in pieces.

// partSize keeps the largest upload well within the 10,000 parts that S3 allows.
const partSize = 8 << 20

func (b *bucket) putUpload(rel string, u Upload) error {
	defer u.Discard()
	f, err := os.Open(u.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if u.Size <= partSize {
		data, err := io.ReadAll(f)
		if err != nil {
			return err
		}
		return b.put(rel, data, Replace)
	}
	var id string
	err = b.try(func(ctx context.Context) (err error) {
		id, err = b.client.NewMultipartUpload(ctx, b.name, b.key(rel), minio.PutObjectOptions{})
		return err
	})
	if err != nil {
		return err
	}
	if err = b.putParts(rel, id, f, u.Size); err != nil {
		_ = b.abort(b.key(rel), id) // the first error says more
	}
	return err
}

func (b *bucket) putParts(rel, id string, f io.Reader, size int64) error {
	var parts []minio.CompletePart
	buffer := make([]byte, partSize)
	for left := size; left > 0; left -= partSize {
		data := buffer[:min(left, partSize)]
		if _, err := io.ReadFull(f, data); err != nil {
			return err
		}
		options := minio.PutObjectPartOptions{Md5Base64: contentMD5(data), Sha256Hex: digest(data), DisableContentSha256: true}
		err := b.try(func(ctx context.Context) error {
			part, err := b.client.PutObjectPart(ctx, b.name, b.key(rel), id, len(parts)+1, bytes.NewReader(data), int64(len(data)), options)
			if err == nil {
				parts = append(parts, minio.CompletePart{PartNumber: len(parts) + 1, ETag: part.ETag})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	err := b.try(func(ctx context.Context) error {
		_, err := b.client.CompleteMultipartUpload(ctx, b.name, b.key(rel), id, parts, minio.PutObjectOptions{})
		return err
	})
	if answer(err).Code == minio.NoSuchUpload { // an earlier try may have lost only its answer
		if has, headErr := b.head(rel); headErr == nil && has.Size == size {
			return nil
		}
	}
	return err
}

func (b *bucket) abort(key, id string) error {
	err := b.try(func(ctx context.Context) error { return b.client.AbortMultipartUpload(ctx, b.name, key, id) })
	if answer(err).Code == minio.NoSuchUpload || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// abortUploads erases the parts that a crash left under a folder, which no
// listing of objects shows.
func (b *bucket) abortUploads(dir string) error {
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
		key, id := page.NextKeyMarker, page.NextUploadIDMarker
		err := b.try(func(ctx context.Context) (err error) {
			page, err = b.client.ListMultipartUploads(ctx, b.name, b.key(dir)+"/", key, id, deep, pageSize)
			return err
		})
		if answer(err).StatusCode == http.StatusNotImplemented {
			return nil
		}
		for i := 0; err == nil && i < len(page.Uploads); i++ {
			err = b.abort(page.Uploads[i].Key, page.Uploads[i].UploadID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) open(rel string) (File, error) {
	info, err := b.head(rel)
	if err != nil {
		return nil, err
	}
	return object{io.NewSectionReader(&window{bucket: b, rel: rel, size: info.Size}, 0, info.Size)}, nil
}

// object holds no connection between reads.
type object struct{ *io.SectionReader }

func (object) Close() error { return nil }

// A window doubles from the least to the most while a reader goes forward. So a
// seek fetches little, and a download takes few requests.
const (
	leastWindow = 64 << 10
	mostWindow  = 4 << 20
)

// window is the part of an object that was fetched last.
type window struct {
	bucket *bucket
	rel    string
	size   int64

	mu   sync.Mutex
	from int64
	data []byte
}

func (w *window) ReadAt(p []byte, at int64) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for n < len(p) {
		if at >= w.size {
			return n, io.EOF
		}
		if end := w.from + int64(len(w.data)); at < w.from || at >= end {
			length := max(leastWindow, len(p)-n)
			if at >= end && at < end+leastWindow {
				length = max(length, 2*len(w.data))
			}
			data, err := w.bucket.readRange(w.rel, at, int(min(int64(length), mostWindow, w.size-at)))
			if err != nil {
				return n, err
			} else if len(data) == 0 {
				return n, requestError{errors.New("the object has shrunk")}
			}
			w.from, w.data = at, data
		}
		copied := copy(p[n:], w.data[at-w.from:])
		n, at = n+copied, at+int64(copied)
	}
	return n, nil
}
