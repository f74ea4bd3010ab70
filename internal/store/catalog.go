package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
)

// Each ingester has a catalog of its own, even where several share a folder. If they
// shared the file, one that froze while it wrote there would stop the others' lists.

// catalogFiles matches the name of a catalog, which SQLite's other files add a suffix to.
var catalogFiles = regexp.MustCompile(`^(catalog(?:-\d+)?\.db)(?:-wal|-shm|-journal)?$`)

// CatalogPath returns the file on this machine for this process's catalog.
func (s *Store) CatalogPath() string {
	return s.blobs.LocalPath(s.catalogName())
}

// reserveCatalog returns the first name of a catalog that no other process has.
func (s *Store) reserveCatalog() string {
	name := catalogFile
	for next := 2; ; next++ {
		_, reserved, err := s.blobs.Reserve(name)
		if err != nil {
			return catalogFile // A catalog that is shared works too.
		}
		if reserved {
			return name
		}
		name = fmt.Sprintf("catalog-%d.db", next)
	}
}

// RemoveIdleCatalogs removes the catalogs on this machine that no process has.
// Nobody would take a purged session out of those.
func (s *Store) RemoveIdleCatalogs() error {
	entries, err := os.ReadDir(s.blobs.LocalPath("."))
	if err != nil {
		return err
	}
	var errs []error
	for _, entry := range entries {
		if match := catalogFiles.FindStringSubmatch(entry.Name()); match != nil {
			errs = append(errs, s.removeIfIdle(match[1], entry.Name()))
		}
	}
	return errors.Join(errs...)
}

func (s *Store) removeIfIdle(catalog, file string) error {
	release, reserved, err := s.blobs.Reserve(catalog)
	if err != nil || !reserved {
		return err
	}
	defer release()
	err = os.Remove(s.blobs.LocalPath(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
