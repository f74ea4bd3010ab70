package sampler

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tacho-telemetry/tacho"
)

// Resume sends the drives that earlier runs left in the spool, and returns a
// result for each when all are saved or refused, or when ctx ends. Start does
// the same in the background. A drive that a crash cut off ends as interrupted.
func Resume(ctx context.Context, c Config) ([]Result, error) {
	if err := c.fillDefaults(); err != nil {
		return nil, err
	}
	link, err := dial(&c)
	if err != nil {
		return nil, err
	}
	defer link.close()
	return resume(ctx, &c, link, func() {})
}

// resume delivers the spool's leftovers side by side. It calls allSent exactly
// once, when the broker has had them all or never will.
func resume(ctx context.Context, c *Config, l *link, allSent func()) ([]Result, error) {
	// If the listing fails part of the way, the drives that it found are still sent.
	boxes, unreadable, listErr := adoptLeftovers(c)

	deliveries := make([]*delivery, len(boxes))
	results := make([]Result, len(boxes))
	var running sync.WaitGroup
	for i, box := range boxes {
		d := newDelivery(l, box, c)
		d.leftover = true
		deliveries[i] = d
		running.Go(func() {
			result := d.run(ctx)
			results[i] = d.closeFolder(result)
		})
	}
	for _, d := range deliveries {
		<-d.sent
	}
	allSent()
	running.Wait()
	return append(results, unreadable...), listErr
}

// adoptLeftovers takes charge of each drive in the spool that no live process
// has. It returns a result in place of an outbox for one that cannot be read.
func adoptLeftovers(c *Config) (boxes []*outbox, unreadable []Result, listErr error) {
	entries, listErr := os.ReadDir(c.SpoolDir)
	if errors.Is(listErr, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() || !driveFolderName.MatchString(entry.Name()) {
			continue
		}
		box, err := adopt(c, filepath.Join(c.SpoolDir, entry.Name()))
		if err != nil {
			id, _, _ := strings.Cut(entry.Name(), ".")
			unreadable = append(unreadable, Result{ID: id, Err: err})
			continue
		}
		if box != nil {
			boxes = append(boxes, box)
		}
	}
	return boxes, unreadable, listErr
}

// Resend sends a drive that was set aside, from the folder that its Result
// named, under the id in c.Session.ID or else its own.
func Resend(ctx context.Context, c Config, folder string) Result {
	d, err := newResend(&c, folder)
	if err != nil {
		return Result{ID: c.Session.ID, Err: err}
	}
	defer d.link.close()
	result := d.run(ctx)
	return d.closeFolder(result)
}

// newResend returns a delivery, with a link of its own, for the drive at path.
func newResend(c *Config, path string) (*delivery, error) {
	if c.Session.ID != "" {
		if err := tacho.CheckID(c.Session.ID); err != nil {
			return nil, fmt.Errorf("the id %w", err)
		}
	}
	if err := c.fillDefaults(); err != nil {
		return nil, err
	}
	box, err := adopt(c, filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	if box == nil {
		return nil, fmt.Errorf("%s holds no drive, or a sampler is using it", path)
	}
	link, err := dial(c)
	if err != nil {
		box.folder.release()
		return nil, err
	}
	d := newDelivery(link, box, c)
	d.leftover = true
	d.newID = c.Session.ID
	d.dropFork = c.DropFork
	return d, nil
}
