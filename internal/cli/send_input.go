package cli

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// input is a file that can be read twice, up to the size that it had at first.
type input struct {
	content   *io.SectionReader
	stem      string // the file's name, without its folder and extension
	modified  time.Time
	file      *os.File
	temporary bool // file is a copy, which close removes
}

func (in *input) close() {
	_ = in.file.Close() // Nothing in it needs to be kept.
	if in.temporary {
		_ = os.Remove(in.file.Name())
	}
}

var errFolder = errors.New("is a folder")

// openInput opens a file, a named pipe, or standard input for "-".
func openInput(e *env, name string) (*input, error) {
	if name == "-" {
		return copyInput(e, e.stdin, "drive")
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the file.
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, err
	}
	stem := logfile.Stem(name)
	if info.Mode().IsRegular() {
		content := io.NewSectionReader(f, 0, info.Size())
		return &input{content: content, stem: stem, modified: info.ModTime(), file: f}, nil
	}

	defer f.Close()
	if info.IsDir() {
		return nil, errFolder
	}
	return copyInput(e, f, stem)
}

// copyInput keeps a pipe's content in a temporary file.
func copyInput(e *env, pipe io.Reader, stem string) (*input, error) {
	f, err := os.CreateTemp("", "tacho-send-")
	if err != nil {
		return nil, err
	}
	in := &input{stem: stem, modified: time.Now(), file: f, temporary: true}

	// A read of a pipe cannot be cancelled, so an interrupt does not wait for this goroutine.
	copied := make(chan error, 1)
	go func() {
		size, err := io.Copy(f, pipe)
		in.content = io.NewSectionReader(f, 0, size)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-e.ctx.Done():
		err = e.ctx.Err()
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}
