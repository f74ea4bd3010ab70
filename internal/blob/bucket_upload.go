package blob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/minio/minio-go/v7"
)

// partSize keeps the largest upload well within the 10,000 parts that S3 allows.
const partSize = 8 << 20

func (b *bucket) putUpload(rel string, upload Upload) error {
	defer upload.Discard()
	file, err := os.Open(upload.Path)
	if err != nil {
		return err
	}
	defer file.Close()

	if upload.Size > partSize {
		return b.putInParts(rel, file, upload.Size)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	return b.put(rel, data, Replace)
}

// putInParts makes a multipart upload, and aborts it if it fails.
func (b *bucket) putInParts(rel string, content io.Reader, size int64) error {
	var uploadID string
	err := b.retry(func(ctx context.Context) error {
		var err error
		uploadID, err = b.client.NewMultipartUpload(ctx, b.name, b.key(rel), minio.PutObjectOptions{})
		return err
	})
	if err != nil {
		return err
	}
	if err := b.finishUpload(rel, uploadID, content, size); err != nil {
		_ = b.abortUpload(b.key(rel), uploadID) // The first error says more.
		return err
	}
	return nil
}

// finishUpload sends every part, and has the server join them.
func (b *bucket) finishUpload(rel, uploadID string, content io.Reader, size int64) error {
	var parts []minio.CompletePart
	buffer := make([]byte, partSize)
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

// abortUploads erases the parts that a crash left under a folder. No listing of
// objects shows them.
func (b *bucket) abortUploads(dir string) error {
	prefix := b.key(dir) + "/"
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
