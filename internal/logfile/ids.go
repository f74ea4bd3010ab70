package logfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// An id that is made from a name is so many characters of it, and so many bytes of a digest.
const (
	idStemLength = 48
	idDigestSize = 5
)

var notInID = regexp.MustCompile(`[^a-z0-9_]+`)

// plainID puts an id in lower case, and takes off the braces that a GUID may have.
func plainID(id string) string {
	if strings.HasPrefix(id, "{") && strings.HasSuffix(id, "}") {
		id = id[1 : len(id)-1]
	}
	return strings.ToLower(id)
}

// idFromName returns the id that a file's or a road user's name stands for.
func idFromName(name string) string {
	id := plainID(name)
	if tacho.CheckID(id) == nil {
		return id
	}
	return idWithDigest(name, id)
}

// idWithDigest makes an id of what is plain in a name, and a digest of some text.
func idWithDigest(name, text string) string {
	digest := sha256.Sum256([]byte(text))
	stem := notInID.ReplaceAllString(strings.ToLower(name), "-")
	stem = cmp.Or(strings.Trim(stem, "-_"), "drive")
	return fmt.Sprintf("%.*s-%x", idStemLength, stem, digest[:idDigestSize])
}

// Stem returns a file's name without its folder and its extension, and that of gzip.
func Stem(path string) string {
	name := filepath.Base(path)
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		name = name[:len(name)-len(".gz")]
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}
