package store

import (
	"io"
	"time"
)

// backend is where the files are: a folder or a bucket. A file that is missing
// gives fs.ErrNotExist, and nothing else does.
type backend interface {
	// put returns once the file is durable. With Create, it gives fs.ErrExist
	// if, and only if, another write made the file.
	put(rel string, data []byte, mode Mode) error
	// putUpload is put with Replace, for what may not fit in memory.
	putUpload(rel string, u Upload) error
	// read returns a file's first limit bytes, or all of them for whole.
	read(rel string, limit int) ([]byte, error)
	open(rel string) (File, error)
	// list returns the names in some folders of parent, each in order. The
	// version changes when a file in the first is replaced. It is empty where Lock
	// keeps all other writers out.
	list(parent string, dirs ...string) (names [][]string, version string, err error)
	// stat describes the files in a folder.
	stat(dir string) ([]entry, error)
	// remove durably deletes a file or a whole folder, if it is there.
	remove(rel string) error
	// sync makes durable whatever list has shown of a folder.
	sync(dir string) error
	// probe finds out whether a file of some size could be put.
	probe(size int) error
}

const whole = -1

type entry struct {
	name     string
	size     int64
	modified time.Time
}

// File is a stored upload, of which only the parts that are read are fetched.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
}
