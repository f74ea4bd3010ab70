package blob

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// A bucket has no folders, only keys with slashes in them. This file lists and
// removes the objects whose keys share a folder's path.

// pageSize is the most objects that S3 lists or removes in one request.
const pageSize = 1000

// These delimiters say how far a listing goes.
const (
	deep    = ""
	shallow = "/"
)

// walk visits each object under dir, with its path from there. A shallow walk
// shows each folder as one object that has only a name.
func (b *bucket) walk(dir, delimiter string, visit func(name string, object minio.ObjectInfo)) error {
	prefix := b.key(dir) + "/"
	continuation := ""
	for {
		var page minio.ListBucketV2Result
		err := b.retry(func(context.Context) error {
			var err error
			page, err = b.client.ListObjectsV2(b.name, prefix, "", continuation, delimiter, pageSize)
			return err
		})
		if err != nil {
			return err
		}
		for _, object := range page.Contents {
			// Some tools mark a folder with an empty object whose key ends in a slash.
			if !strings.HasSuffix(object.Key, "/") {
				visit(strings.TrimPrefix(object.Key, prefix), object)
			}
		}
		for _, folder := range page.CommonPrefixes {
			visit(path.Base(folder.Prefix), minio.ObjectInfo{})
		}
		if !page.IsTruncated {
			return nil
		}
		continuation = page.NextContinuationToken
	}
}

func (b *bucket) list(dir string) ([]string, error) {
	var names []string
	err := b.walk(dir, shallow, func(name string, _ minio.ObjectInfo) {
		names = append(names, name)
	})
	if err != nil {
		return nil, err
	}
	return sortedOnce(names), nil
}

func (b *bucket) listAll(parent string, dirs []string) (Listing, error) {
	names := map[string][]string{}
	var version uint64
	err := b.walk(parent, deep, func(rel string, object minio.ObjectInfo) {
		dir, name, _ := strings.Cut(rel, "/")
		if slices.Contains(dirs, dir) {
			names[dir] = append(names[dir], name)
		}
		if dir == dirs[0] {
			version += fingerprint(object)
		}
	})
	if err != nil {
		return Listing{}, err
	}
	for dir := range names {
		names[dir] = sortedOnce(names[dir])
	}
	return Listing{Names: names, Version: strconv.FormatUint(version, 36)}, nil
}

// sortedOnce sorts names and drops repeats. One name can be both an object and a folder.
func sortedOnce(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *bucket) stat(dir string) ([]Entry, error) {
	var entries []Entry
	err := b.walk(dir, deep, func(name string, object minio.ObjectInfo) {
		entries = append(entries, Entry{Name: name, Size: object.Size, Modified: object.LastModified})
	})
	return entries, err
}

func (b *bucket) lastWrite(dir string) (time.Time, error) {
	entries, err := b.stat(dir)
	if err != nil {
		return time.Time{}, err
	}
	if len(entries) == 0 {
		return time.Time{}, fs.ErrNotExist
	}
	newest := slices.MaxFunc(entries, func(x, y Entry) int { return x.Modified.Compare(y.Modified) })
	return newest.Modified, nil
}

func (b *bucket) remove(rel string) error {
	objects, err := b.objectsUnder(rel)
	if err != nil {
		return err
	}
	if len(objects) > 0 {
		if err := b.abortUploadsUnder(rel, objects); err != nil {
			return err
		}
		// An upload may have finished before it could be aborted.
		objects, err = b.objectsUnder(rel)
		if err != nil {
			return err
		}
	}
	for page := range slices.Chunk(objects, pageSize) {
		err := b.retry(func(ctx context.Context) error { return b.removePage(ctx, page) })
		if err != nil {
			return err
		}
	}
	return b.removeObject(rel)
}

// removeObject deletes one object, if it is there.
func (b *bucket) removeObject(rel string) error {
	err := b.retry(func(ctx context.Context) error {
		return b.client.RemoveObject(ctx, b.name, b.key(rel), minio.RemoveObjectOptions{})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// objectsUnder returns the keys of the objects under dir, and then those of their
// folders. A server that has real folders would go on listing the empty ones.
func (b *bucket) objectsUnder(dir string) ([]minio.ObjectInfo, error) {
	var objects []minio.ObjectInfo
	folders := map[string]bool{}
	err := b.walk(dir, deep, func(name string, object minio.ObjectInfo) {
		objects = append(objects, minio.ObjectInfo{Key: object.Key})
		if strings.Contains(name, "/") {
			folders[path.Dir(object.Key)] = true
		}
	})
	if err != nil {
		return nil, err
	}
	for folder := range folders {
		objects = append(objects, minio.ObjectInfo{Key: folder})
	}
	return objects, nil
}

func (b *bucket) removePage(ctx context.Context, objects []minio.ObjectInfo) error {
	results, err := b.client.RemoveObjectsWithIter(ctx, b.name, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	var lastErr error
	for result := range results {
		if result.Err != nil && serverResponse(result.Err).Code != minio.NoSuchKey {
			lastErr = result.Err
		}
	}
	return lastErr
}
