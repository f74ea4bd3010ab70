package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
)

// partSize keeps the largest upload well within the 10,000 parts that S3 allows.
const partSize = 8 << 20

// An empty object named KEY.RANDOM.uploading marks an unfinished upload to KEY.
// No listing of objects shows its parts, and MinIO lists them only by their exact key.
const markerSuffix = ".uploading"

// putUpload makes a multipart upload even of a small file, because another
// machine can abort that. A plain put could land after its folder was removed.
func (b *bucket) putUpload(rel string, upload Upload) error {
	if upload.Size == 0 {
		return b.put(rel, nil, Replace)
	}
	file, err := os.Open(upload.Path)
	if err != nil {
		return err
	}
	defer file.Close()

	marker := rel + "." + rand.Text() + markerSuffix
	if err := b.put(marker, nil, Replace); err != nil {
		return err
	}
	uploadID, err := b.startUpload(rel)
	if err != nil {
		return err
	}
	// If the owner is erased after this check, its eraser finds the upload.
	err = upload.owner.check()
	if err == nil {
		err = b.finishUpload(rel, uploadID, file, upload.Size)
	}
	if err != nil && b.abortUpload(b.key(rel), uploadID) != nil {
		return err // The marker stays for as long as the parts may.
	}
	_ = b.removeObject(marker) // One that stays only costs a request when its folder is removed.
	return err
}

func (b *bucket) startUpload(rel string) (uploadID string, err error) {
	err = b.retry(func(ctx context.Context) error {
		var err error
		uploadID, err = b.client.NewMultipartUpload(ctx, b.name, b.key(rel), minio.PutObjectOptions{})
		return err
	})
	return uploadID, err
}

// finishUpload sends every part, and has the server join them.
func (b *bucket) finishUpload(rel, uploadID string, content io.Reader, size int64) error {
	var parts []minio.CompletePart
	buffer := make([]byte, min(size, partSize))
	for left := size; left > 0; left -= partSize {
		data := buffer[:min(left, partSize)]
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		part, err := b.putPart(rel, uploadID, len(parts)+1, data)
		if err != nil {
			return err
		}
		parts = append(parts, part)
	}
	err := b.retry(func(ctx context.Context) error {
		_, err := b.client.CompleteMultipartUpload(ctx, b.name, b.key(rel), uploadID, parts, minio.PutObjectOptions{})
		return err
	})
	if serverResponse(err).Code == minio.NoSuchUpload {
		// An earlier try may have succeeded and lost only its answer.
		object, headErr := b.head(rel)
		if headErr == nil && object.Size == size {
			return nil
		}
	}
	return err
}

func (b *bucket) putPart(rel, uploadID string, number int, data []byte) (minio.CompletePart, error) {
	options := minio.PutObjectPartOptions{
		Md5Base64:            contentMD5(data),
		Sha256Hex:            Digest(data),
		DisableContentSha256: true,
	}
	var part minio.ObjectPart
	err := b.retry(func(ctx context.Context) error {
		var err error
		body := bytes.NewReader(data)
		part, err = b.client.PutObjectPart(ctx, b.name, b.key(rel), uploadID, number, body, body.Size(), options)
		return err
	})
	return minio.CompletePart{PartNumber: number, ETag: part.ETag}, err
}

func (b *bucket) abortUpload(key, uploadID string) error {
	err := b.retry(func(ctx context.Context) error {
		return b.client.AbortMultipartUpload(ctx, b.name, key, uploadID)
	})
	if serverResponse(err).Code == minio.NoSuchUpload || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// abortUploadsUnder erases the unfinished uploads under a folder that has some objects.
func (b *bucket) abortUploadsUnder(dir string, objects []minio.ObjectInfo) error {
	for _, object := range objects {
		marked, isMarker := strings.CutSuffix(object.Key, markerSuffix)
		if !isMarker {
			continue
		}
		key := strings.TrimSuffix(marked, path.Ext(marked))
		if err := b.abortUploads(key); err != nil {
			return err
		}
	}
	// Where the server lists by prefix, this finds those of a release that made no markers.
	return b.abortUploads(b.key(dir) + "/")
}

// abortUploads erases the unfinished uploads that the server lists for a prefix.
func (b *bucket) abortUploads(prefix string) error {
	var afterKey, afterID string
	for {
		var page minio.ListMultipartUploadsResult
		err := b.retry(func(ctx context.Context) error {
			var err error
			page, err = b.client.ListMultipartUploads(ctx, b.name, prefix, afterKey, afterID, deep, pageSize)
			return err
		})
		if serverResponse(err).StatusCode == http.StatusNotImplemented {
			return nil
		}
		if err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			if err := b.abortUpload(upload.Key, upload.UploadID); err != nil {
				return err
			}
		}
		if !page.IsTruncated {
			return nil
		}
		afterKey = page.NextKeyMarker
		afterID = page.NextUploadIDMarker
	}
}
