package blob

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

// probeFile is an empty object. It is written to test the server, and it marks
// a store that holds nothing else yet.
const probeFile = "probe"

// These errors repeat no URL, since a wrong one may hold a secret.
var (
	errBucketURL = errors.New("a bucket is named as s3://bucket/prefix, with no credentials or options")
	errEndpoint  = errors.New("a bucket needs its server's endpoint, as https://host or http://host:port, " +
		"with no credentials or path")
)

var errNoConditionalWrites = errors.New("the server ignores conditional writes (If-None-Match: *), " +
	"so ingesters could overwrite each other's batches and edits: upgrade it, or check any proxy in front of it")

// Bucket is the address of a store on an S3-compatible server. The credentials
// come from the AWS_* or MINIO_* variables, or from the shared credentials file.
type Bucket struct {
	// URL is s3://bucket or s3://bucket/prefix.
	URL string
	// Endpoint is the server's URL.
	Endpoint string
	// Region defaults to AWS_REGION, and then to the endpoint's or us-east-1.
	Region string

	// timeout replaces requestTimeout, unless it is 0.
	timeout time.Duration
}

// Validate checks the form of the address.
func (a Bucket) Validate() error {
	if _, _, err := a.parseURL(); err != nil {
		return err
	}
	_, err := a.parseEndpoint()
	return err
}

func (a Bucket) parseURL() (name, prefix string, err error) {
	rest, ok := strings.CutPrefix(a.URL, "s3://")
	if !ok || strings.ContainsAny(rest, "@:?#") {
		return "", "", errBucketURL
	}
	name, prefix, _ = strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	if s3utils.CheckValidBucketName(name) != nil {
		return "", "", errBucketURL
	}
	if prefix != "" && (prefix == "." || !fs.ValidPath(prefix)) {
		return "", "", errBucketURL
	}
	return name, prefix, nil
}

func (a Bucket) parseEndpoint() (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimSuffix(a.Endpoint, "/"))
	if err != nil {
		return nil, errEndpoint
	}
	isHTTP := endpoint.Scheme == "http" || endpoint.Scheme == "https"
	hostAlone := url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}
	if !isHTTP || endpoint.Host == "" || *endpoint != hostAlone {
		return nil, errEndpoint
	}
	return endpoint, nil
}

// connect returns the back end for an address. It makes no request.
func (a Bucket) connect() (*bucket, error) {
	name, prefix, err := a.parseURL()
	if err != nil {
		return nil, err
	}
	endpoint, err := a.parseEndpoint()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := newTransport(secure, cmp.Or(a.timeout, requestTimeout))
	if err != nil {
		return nil, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Secure:     secure,
		Transport:  transport,
		MaxRetries: 1, // bucket.retry decides what to try again.
		Region:     cmp.Or(a.Region, os.Getenv("AWS_REGION"), s3utils.GetRegionFromURL(*endpoint), "us-east-1"),
		Creds: credentials.NewChainCredentials([]credentials.Provider{
			&credentials.EnvAWS{},
			&credentials.EnvMinio{},
			&credentials.FileAWSCredentials{},
		}),
	})
	if err != nil {
		return nil, err
	}
	return &bucket{client: minio.Core{Client: client}, transport: transport, name: name, prefix: prefix}, nil
}

func newBucketStore(b *bucket, localDir string, fsys disk.FS) *Store {
	s := newStore(localDir, fsys)
	s.backend = b
	s.bucket = b
	return s
}

// OpenBucket opens a store for writing, and makes the bucket if need be. What
// stays on this machine goes in localDir. ctx covers only the opening.
func OpenBucket(ctx context.Context, address Bucket, localDir string) (*Store, error) {
	b, err := address.connect()
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, b.transport.close)
	defer stopWatching()

	s := newBucketStore(b, localDir, disk.OS{})
	for _, name := range []string{draftsDir, locksDir} {
		if err := disk.MakeDirs(s.fsys, s.LocalPath(name)); err != nil {
			return nil, fmt.Errorf("the local folder cannot be written: %w", err)
		}
	}
	if err := b.prepare(); err != nil {
		s.Close()
		return nil, address.explain(err)
	}
	return s, nil
}

// OpenBucketReadOnly opens a store that exists, and never writes to it or to
// this machine. mainDir is as for Open. The store's requests end when ctx does.
func OpenBucketReadOnly(ctx context.Context, address Bucket, mainDir string) (*Store, error) {
	b, err := address.connect()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, b.transport.close)

	s := newBucketStore(b, "", nil)
	if err := b.checkIsStore(mainDir); err != nil {
		s.Close()
		return nil, address.explain(err)
	}
	return s, nil
}

// explain adds the address to an error from opening it, and advice if there is any.
func (a Bucket) explain(err error) error {
	advice := ""
	if serverResponse(err).StatusCode == http.StatusForbidden {
		advice = " (the credentials come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
			"or from the shared credentials file)"
	}
	return fmt.Errorf("%s at %s: %w%s", a.URL, a.Endpoint, err, advice)
}

// checkIsStore looks for the probe. A copy of a data folder has none, so it then
// looks for anything in mainDir.
func (b *bucket) checkIsStore(mainDir string) error {
	_, err := b.read(probeFile, wholeFile)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names, err := b.list(mainDir)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("it holds no Tacho data")
	}
	return nil
}

// prepare makes the bucket if it is missing, and tests that the server refuses
// to create an object twice. Every guarantee between machines rests on that.
func (b *bucket) prepare() error {
	if err := b.ensureProbe(); err != nil {
		return err
	}
	err := b.put(probeFile, nil, Create)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil || serverResponse(err).StatusCode == http.StatusNotImplemented {
		return errNoConditionalWrites
	}
	return err
}

// ensureProbe makes the bucket and the probe, where they are missing.
func (b *bucket) ensureProbe() error {
	_, err := b.read(probeFile, wholeFile)
	switch {
	case serverResponse(err).Code == minio.NoSuchBucket:
		if err := b.retry(b.makeBucket); err != nil {
			return fmt.Errorf("the bucket does not exist, and cannot be made: %w", err)
		}
		return b.put(probeFile, nil, Replace)
	case errors.Is(err, fs.ErrNotExist):
		return b.put(probeFile, nil, Replace)
	default:
		return err
	}
}

func (b *bucket) makeBucket(ctx context.Context) error {
	err := b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{})
	code := serverResponse(err).Code
	if code == minio.BucketAlreadyOwnedByYou || code == minio.BucketAlreadyExists {
		// Another ingester has just made it. If a stranger did, the next request fails.
		return nil
	}
	return err
}
