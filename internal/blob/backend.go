package blob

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
	// putUpload is put with Replace, for a file that may not fit in memory.
	putUpload(rel string, upload Upload) error
	// read returns a file's first limit bytes, or all of them for wholeFile.
	read(rel string, limit int) ([]byte, error)
	open(rel string) (File, error)
	// list returns the names in a folder, in order.
	list(dir string) ([]string, error)
	// listAll lists some folders of parent.
	listAll(parent string, dirs []string) (Listing, error)
	// stat describes the files in a folder.
	stat(dir string) ([]Entry, error)
	// lastWrite returns when a file was last added to a folder.
	lastWrite(dir string) (time.Time, error)
	// remove durably deletes a file or a whole folder, if it is there.
	remove(rel string) error
	// sync makes durable whatever a listing has shown of a folder.
	sync(dir string) error
	// probe finds out whether a file of some size could be put.
	probe(size int) error
}

// wholeFile is the limit of a read that has none.
const wholeFile = -1

// Listing is the content of some folders.
type Listing struct {
	// Names has the names in each folder, in order.
	Names map[string][]string
	// Version changes when a file in the first folder is added or replaced.
	Version string
}

// Entry describes a file in a folder.
type Entry struct {
	Name     string
	Size     int64
	Modified time.Time
}

// File is a stored file, of which only the parts that are read are fetched.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
}
