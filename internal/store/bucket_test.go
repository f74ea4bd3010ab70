//go:build outside

package store

import (
	"crypto/rand"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/blob"
	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheContractOnABucket(t *testing.T) {
	testkit.OnEachS3Server(t, testBucket)
}

func testBucket(t *testing.T, endpoint string) {
	newBucket := func() blob.Bucket {
		return blob.Bucket{URL: "s3://drives/" + rand.Text() + "/a b", Endpoint: endpoint}
	}
	testContract(t, func(t *testing.T) func() *Store {
		address := newBucket()
		return func() *Store { return openBucket(t, address, t.TempDir()) }
	})
	t.Run("each writer has a catalog of its own", func(t *testing.T) {
		address, local := newBucket(), t.TempDir()
		catalogs := map[string]bool{}
		for range 2 {
			s := openBucket(t, address, local)
			catalogs[s.CatalogPath()] = true
			catalogs[s.CatalogPath()] = true
		}
		if len(catalogs) != 2 {
			t.Errorf("two writers have the catalogs %v", catalogs)
		}
	})
}

func openBucket(t *testing.T, address blob.Bucket, local string) *Store {
	t.Helper()
	s, err := OpenBucket(t.Context(), address, local)
	testkit.Check(t, err)
	t.Cleanup(s.Close)
	return s
}
