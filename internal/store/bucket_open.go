package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// probeFile is empty. It is written to test the server, and marks a store that
// has no session yet.
const probeFile = "probe"

// Bucket is the address of a store on an S3-compatible server. The credentials
// come from the AWS_* or MINIO_* variables, or from the shared credentials file.
type Bucket struct {
	// URL is s3://bucket or s3://bucket/prefix.
	URL string
	// Endpoint is the server's URL.
	Endpoint string
	// Region defaults to AWS_REGION, and then to the endpoint's or us-east-1.
	Region string

	timeout time.Duration // replaces requestTimeout
}

// Validate checks the form of the address. Its error repeats no URL, since a
// wrong one may hold a secret.
func (a Bucket) Validate() error {
	_, _, _, err := a.parse()
	return err
}

func (a Bucket) parse() (name, prefix string, endpoint *url.URL, err error) {
	rest, ok := strings.CutPrefix(a.URL, "s3://")
	name, prefix, _ = strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	if !ok || strings.ContainsAny(rest, "@:?#") || s3utils.CheckValidBucketName(name) != nil || prefix != "" && (prefix == "." || !fs.ValidPath(prefix)) {
		return "", "", nil, errors.New("a bucket is named as s3://bucket/prefix, with no credentials or options")
	}
	endpoint, err = url.Parse(strings.TrimSuffix(a.Endpoint, "/"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || *endpoint != (url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}) {
		return "", "", nil, errors.New("a bucket needs its server's endpoint, as https://host or http://host:port, with no credentials or path")
	}
	return name, prefix, endpoint, nil
}

func (a Bucket) connect() (*bucket, error) {
	name, prefix, endpoint, err := a.parse()
	if err != nil {
		return nil, err
	}
	b := &bucket{name: name, prefix: prefix}
	if b.transport, err = newTransport(endpoint.Scheme == "https", cmp.Or(a.timeout, requestTimeout)); err != nil {
		return nil, err
	}
	b.client.Client, err = minio.New(endpoint.Host, &minio.Options{
		Secure: endpoint.Scheme == "https", Transport: b.transport, MaxRetries: 1,
		Region: cmp.Or(a.Region, os.Getenv("AWS_REGION"), s3utils.GetRegionFromURL(*endpoint), "us-east-1"),
		Creds:  credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.EnvMinio{}, &credentials.FileAWSCredentials{}}),
	})
	return b, err
}

// OpenBucket opens a store for writing, and makes the bucket if need be. What
// stays on this machine goes in the folder local. ctx covers only the opening.
func OpenBucket(ctx context.Context, a Bucket, local string) (*Store, error) {
	b, err := a.connect()
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, b.transport.close)()
	s := newStore(local, disk.OS{})
	s.files, s.bucket = b, b
	if err := cmp.Or(disk.MakeDirs(s.fsys, s.Path(draftsDir)), disk.MakeDirs(s.fsys, s.Path(locksDir))); err != nil {
		return nil, fmt.Errorf("the local folder cannot be written: %w", err)
	}
	if err := b.prepare(); err != nil {
		s.Close()
		return nil, a.explain(err)
	}
	return s, nil
}

// OpenBucketReadOnly opens a store that exists, and never writes to it or to
// this machine. Its requests end when ctx does.
func OpenBucketReadOnly(ctx context.Context, a Bucket) (*Store, error) {
	b, err := a.connect()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, b.transport.close)
	s := newStore("", nil)
	s.files, s.bucket = b, b
	if _, err = b.read(probeFile, whole); errors.Is(err, fs.ErrNotExist) { // as in a copy of a data folder
		var ids []string
		if ids, err = s.Sessions(); err == nil && len(ids) == 0 {
			err = errors.New("it holds no Tacho data")
		}
	}
	if err != nil {
		s.Close()
		return nil, a.explain(err)
	}
	return s, nil
}

func (a Bucket) explain(err error) error {
	advice := ""
	if answer(err).StatusCode == http.StatusForbidden {
		advice = " (the credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or from the shared credentials file)"
	}
	return fmt.Errorf("%s at %s: %w%s", a.URL, a.Endpoint, err, advice)
}

// prepare makes the bucket if it is missing, and tests that the server refuses
// to create an object twice. Every guarantee between machines rests on that.
func (b *bucket) prepare() error {
	_, err := b.read(probeFile, whole)
	if answer(err).Code == minio.NoSuchBucket {
		err = b.try(func(ctx context.Context) error {
			err := b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{})
			if code := answer(err).Code; code == minio.BucketAlreadyOwnedByYou || code == minio.BucketAlreadyExists {
				return nil // by another ingester; if by a stranger, the next request fails
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("the bucket does not exist, and cannot be made: %w", err)
		}
		err = fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = b.put(probeFile, nil, Replace)
	}
	if err != nil {
		return err
	}
	switch err := b.put(probeFile, nil, Create); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err == nil, answer(err).StatusCode == http.StatusNotImplemented:
		return errors.New("the server ignores conditional writes (If-None-Match: *), so ingesters could overwrite each other's batches and edits: upgrade it, or check any proxy in front of it")
	default:
		return err
	}
}
