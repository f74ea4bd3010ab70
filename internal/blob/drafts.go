package blob

import (
	"path"
	"strings"
)

// Drafts returns where the temporary files of saves are on this machine, whether those
// saves are under way or a crash has cut them off. Uploads are not among them.
func (s *Store) Drafts() ([]string, error) {
	names, err := namesIn(s.LocalPath(draftsDir))
	var drafts []string
	for _, name := range names {
		if strings.HasSuffix(name, ".tmp") {
			drafts = append(drafts, s.LocalPath(path.Join(draftsDir, name)))
		}
	}
	return drafts, err
}
