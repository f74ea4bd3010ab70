package testkit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// base64Text matches a text in JSON that may be bytes, as the body of a refused batch is.
var base64Text = regexp.MustCompile(`"[A-Za-z0-9+/]{16,}={0,2}"`)

// Search returns the paths under a folder whose names or bytes match a pattern. It also looks
// inside zstd, gzip and base64, wherever in a file those start.
func Search(t testing.TB, dir string, pattern *regexp.Regexp) (found []string) {
	t.Helper()
	Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A server that is running has just removed it.
		}
		name := filepath.ToSlash(path[len(dir):])
		if pattern.MatchString(name) || Holds(data, pattern) {
			found = append(found, name)
		}
		return err
	}))
	return found
}

// Holds is Search for the bytes of one file.
func Holds(data []byte, pattern *regexp.Regexp) bool {
	if pattern.Match(data) {
		return true
	}
	for at := range data {
		if inner := unpack(data[at:]); len(inner) > 0 && Holds(inner, pattern) {
			return true
		}
	}
	for _, text := range base64Text.FindAll(data, -1) {
		inner, _ := base64.StdEncoding.AppendDecode(nil, text[1:len(text)-1])
		if Holds(inner, pattern) {
			return true
		}
	}
	return false
}

// unpack returns as much as can be read of the zstd or gzip that some bytes start with.
func unpack(data []byte) (inner []byte) {
	switch {
	case bytes.HasPrefix(data, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		if reader, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1)); err == nil {
			defer reader.Close()
			inner, _ = io.ReadAll(reader)
		}
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b, 0x08}):
		if reader, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			inner, _ = io.ReadAll(reader)
		}
	}
	return inner
}
