package cli

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"github.com/tacho-telemetry/tacho/internal/archive"
	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/store"
)

// storeFlags say how to reach the store that --data names, if it is a bucket.
type storeFlags struct {
	S3Endpoint string `setting:"" name:"s3-endpoint" group:"With --data s3://bucket/prefix" placeholder:"URL" help:"The S3-compatible server. Credentials come from the AWS_* or MINIO_* variables, or the shared credentials file."`
	S3Region   string `setting:"" name:"s3-region" group:"With --data s3://bucket/prefix" placeholder:"NAME" help:"The bucket's region. The default is AWS_REGION, the endpoint's, or us-east-1."`
	Local      string `setting:"" group:"With --data s3://bucket/prefix" placeholder:"DIR" help:"The folder for what a writer keeps on this machine, such as the catalog (tacho-local)."`
}

// defaultLocalDir is the value of --local where that is not given.
const defaultLocalDir = "tacho-local"

// bucket returns the bucket that data names, or nil if data is a folder.
func (f storeFlags) bucket(data string) (*blob.Bucket, error) {
	if !strings.Contains(data, "://") {
		return nil, nil
	}
	bucket := &blob.Bucket{URL: data, Endpoint: f.S3Endpoint, Region: f.S3Region}
	if err := bucket.Validate(); err != nil {
		return nil, usage("--data or --s3-endpoint: %v", err)
	}
	return bucket, nil
}

// openStore opens a store for writing, and makes it if need be.
func (f storeFlags) openStore(ctx context.Context, data string) (*store.Store, error) {
	bucket, err := f.bucket(data)
	if err != nil {
		return nil, err
	}
	if bucket != nil {
		return store.OpenBucket(ctx, *bucket, cmp.Or(f.Local, defaultLocalDir))
	}
	return store.Open(data, disk.OS{})
}

// openStoreReadOnly opens a store that exists, and never writes to it.
func (f storeFlags) openStoreReadOnly(ctx context.Context, data string) (*store.Store, error) {
	bucket, err := f.bucket(data)
	if err != nil {
		return nil, err
	}
	if bucket != nil {
		return store.OpenBucketReadOnly(ctx, *bucket)
	}
	return store.OpenReadOnly(data)
}

// openArchive opens the sessions in a store that exists, and never writes to it.
func (f storeFlags) openArchive(ctx context.Context, data string) (*archive.Archive, error) {
	files, err := f.openStoreReadOnly(ctx, data)
	if err != nil {
		return nil, err
	}
	return archive.New(files, nil, slog.New(slog.DiscardHandler)), nil
}
