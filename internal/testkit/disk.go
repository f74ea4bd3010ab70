package testkit

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// ErrDisk is what a Disk returns once it has failed.
var ErrDisk = errors.New("the simulated disk has failed")

// Disk passes writes on to a real folder, and keeps account of which of them
// would outlive a power cut: a file's bytes once the file is synced, and a
// name once its folder is.
type Disk struct {
	// Dir is the real folder.
	Dir string

	mu     sync.Mutex
	nodes  map[string]*node // by present path
	left   int              // operations until it fails; negative for never
	failed bool
}

type node struct {
	dir     bool
	data    []byte
	synced  []byte
	entries map[string]*node // as of the folder's last sync
}

// NewDisk returns an empty disk that works.
func NewDisk(t testing.TB) *Disk {
	dir := t.TempDir()
	return &Disk{Dir: dir, nodes: map[string]*node{dir: {dir: true}}, left: -1}
}

// FailAfter lets n more operations succeed and fails all later ones. A
// negative n mends the disk.
func (d *Disk) FailAfter(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.left, d.failed = n, false
}

// Failed reports whether an operation has failed since FailAfter.
func (d *Disk) Failed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.failed
}

// AfterPowerCut returns a new folder with what would be left. Bytes that were
// not synced are gone. So are such names, unless keepNames is set: a disk may
// write a name before the bytes behind it.
func (d *Disk) AfterPowerCut(t testing.TB, keepNames bool) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var restore func(from, to string, n *node)
	restore = func(from, to string, n *node) {
		if !n.dir {
			Check(t, os.WriteFile(to, n.synced, 0o600))
			return
		}
		Check(t, os.MkdirAll(to, 0o750))
		entries := n.entries
		if keepNames {
			entries = d.children(from)
		}
		for name, child := range entries {
			restore(filepath.Join(from, name), filepath.Join(to, name), child)
		}
	}
	dir := t.TempDir()
	restore(d.Dir, dir, d.nodes[d.Dir])
	return dir
}

func (d *Disk) children(dir string) map[string]*node {
	entries := map[string]*node{}
	for path, n := range d.nodes {
		if filepath.Dir(path) == dir {
			entries[filepath.Base(path)] = n
		}
	}
	return entries
}

// do runs one operation on the real folder and then on the account.
func (d *Disk) do(perform func() error, account func()) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.left == 0 {
		d.failed = true
		return ErrDisk
	} else if d.left > 0 {
		d.left--
	}
	if perform != nil {
		if err := perform(); err != nil {
			return err
		}
	}
	account()
	return nil
}

// Create implements disk.FS.
func (d *Disk) Create(path string) (disk.File, error) {
	f := &file{disk: d, node: new(node)}
	return f, d.do(func() (err error) { f.real, err = disk.OS{}.Create(path); return err }, func() { d.nodes[path] = f.node })
}

// Mkdir implements disk.FS.
func (d *Disk) Mkdir(path string) error {
	return d.do(func() error { return disk.OS{}.Mkdir(path) }, func() { d.nodes[path] = &node{dir: true} })
}

// Link implements disk.FS.
func (d *Disk) Link(from, to string) error {
	return d.do(func() error { return os.Link(from, to) }, func() { d.nodes[to] = d.nodes[from] })
}

// Rename implements disk.FS.
func (d *Disk) Rename(from, to string) error {
	return d.do(func() error { return os.Rename(from, to) }, func() {
		for rest, n := range d.detach(from) {
			d.nodes[to+rest] = n
		}
	})
}

// RemoveAll implements disk.FS.
func (d *Disk) RemoveAll(path string) error {
	return d.do(func() error { return os.RemoveAll(path) }, func() { d.detach(path) })
}

func (d *Disk) detach(top string) map[string]*node {
	tree := map[string]*node{}
	for path, n := range d.nodes {
		if rest, ok := strings.CutPrefix(path, top); ok && (rest == "" || rest[0] == filepath.Separator) {
			tree[rest] = n
			delete(d.nodes, path)
		}
	}
	return tree
}

// SyncDir implements disk.FS.
func (d *Disk) SyncDir(path string) error {
	return d.do(func() error { _, err := os.Stat(path); return err }, func() {
		if n := d.nodes[path]; n != nil {
			n.entries = d.children(path)
		}
	})
}

type file struct {
	disk *Disk
	node *node
	real disk.File
}

func (f *file) Write(p []byte) (int, error) { return f.WriteAt(p, int64(len(f.node.data))) }

func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	err = f.disk.do(func() (err error) { n, err = f.real.WriteAt(p, at); return err }, func() {
		f.node.data = append(f.node.data, make([]byte, max(0, int(at)+len(p)-len(f.node.data)))...)
		copy(f.node.data[at:], p)
	})
	return n, err
}

func (f *file) Sync() error {
	return f.disk.do(nil, func() { f.node.synced = slices.Clone(f.node.data) })
}

func (f *file) Close() error { return f.real.Close() }
