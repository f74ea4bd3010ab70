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

// bucket returns nil if data is a folder.
func (f storeFlags) bucket(data string) (*blob.Bucket, error) {
	if !strings.Contains(data, "://") {
		return nil, nil
	}
	b := &blob.Bucket{URL: data, Endpoint: f.S3Endpoint, Region: f.S3Region}
	if err := b.Validate(); err != nil {
		return nil, usage("--data or --s3-endpoint: %v", err)
	}
	return b, nil
}

// openStore opens a store for writing, and makes it if need be.
func (f storeFlags) openStore(ctx context.Context, data string) (*store.Store, error) {
	b, err := f.bucket(data)
	if err != nil {
		return nil, err
	} else if b != nil {
		return store.OpenBucket(ctx, *b, cmp.Or(f.Local, "tacho-local"))
	}
	return store.Open(data, disk.OS{})
}

// openArchive opens a store that exists, and never writes to it.
func (f storeFlags) openArchive(ctx context.Context, data string) (*archive.Archive, error) {
	b, err := f.bucket(data)
	if err != nil {
		return nil, err
	}
	var st *store.Store
	if b != nil {
		st, err = store.OpenBucketReadOnly(ctx, *b)
	} else {
		st, err = store.OpenReadOnly(data)
	}
	if err != nil {
		return nil, err
	}
	return archive.New(st, nil, slog.New(slog.DiscardHandler)), nil
}
