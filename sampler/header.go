package sampler

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

// These are the lengths of the random names that a sampler makes up.
const (
	idSuffixLength   = 8
	driveTokenLength = 20
)

// header is all that is needed to turn a drive's records into batches. The spool
// keeps it as JSON, so that another process can finish the drive.
type header struct {
	Session tacho.Session `json:"session"`
	// Channels is indexed by Field.
	Channels []tacho.Channel `json:"channels"`
}

// newHeader returns the checked header of the drive that c describes. It shares
// no memory with c.
func newHeader(c *Config) (header, error) {
	h := header{Session: c.Session, Channels: tacho.StandardChannels()}
	h.fillSessionDefaults()
	if err := h.Session.Validate(); err != nil {
		return header{}, fmt.Errorf("session.%w", err)
	}
	if c.Frame > Unity {
		return header{}, errors.New("there is no such frame")
	}
	if err := h.declareChannels(c.Channels); err != nil {
		return header{}, err
	}
	if err := h.setTolerances(c.Tolerances); err != nil {
		return header{}, err
	}
	for _, channel := range h.Channels {
		if err := channel.Validate(); err != nil {
			return header{}, fmt.Errorf("the channel %.80q: %w", channel.Name, err)
		}
	}
	return h.clone()
}

func (h *header) fillSessionDefaults() {
	session := &h.Session
	if session.StartedAt.IsZero() {
		session.StartedAt = time.Now().Add(-h.start().Duration())
	}
	session.StartedAt = session.StartedAt.UTC().Truncate(time.Microsecond)
	if session.ID == "" {
		session.ID = session.StartedAt.Format("20060102-150405-") + randomName(idSuffixLength)
	}
	if session.Drive == "" {
		session.Drive = randomName(driveTokenLength)
	}
}

// randomName returns up to 26 random characters from a-z and 2-7.
func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

// declareChannels adds channels to the standard ones. A channel with a standard
// name replaces that declaration, and so keeps its Field.
func (h *header) declareChannels(channels []tacho.Channel) error {
	if len(channels) > tacho.MaxChannels {
		return fmt.Errorf("%d channels is over the limit of %d", len(channels), tacho.MaxChannels)
	}
	declared := map[string]bool{}
	for _, channel := range channels {
		if declared[channel.Name] {
			return fmt.Errorf("the channel %q is declared twice", channel.Name)
		}
		declared[channel.Name] = true
		if field, ok := h.field(channel.Name); ok {
			h.Channels[field] = channel
		} else {
			h.Channels = append(h.Channels, channel)
		}
	}
	return nil
}

func (h *header) setTolerances(tolerances map[string]float64) error {
	// The names are sorted so that the same mistakes always give the same error.
	for _, name := range slices.Sorted(maps.Keys(tolerances)) {
		field, ok := h.field(name)
		if !ok {
			return h.unknownChannel(name)
		}
		h.Channels[field].Tolerance = tolerances[name]
	}
	return nil
}

// clone returns a deep copy, which it makes by way of JSON.
func (h *header) clone() (header, error) {
	data, err := json.Marshal(h)
	if err != nil {
		return header{}, err
	}
	var clone header
	if err := json.Unmarshal(data, &clone); err != nil {
		return header{}, err
	}
	// Marshal compacts and escapes metadata, which must stay as it was given.
	clone.Session.Metadata = slices.Clone(h.Session.Metadata)
	for i := range clone.Session.Attachments {
		clone.Session.Attachments[i].Metadata = slices.Clone(h.Session.Attachments[i].Metadata)
	}
	return clone, nil
}

// start returns the time that the drive's samples go on from.
func (h *header) start() tacho.Micros {
	if h.Session.Fork == nil {
		return 0
	}
	return h.Session.Fork.T
}

// field returns the Field of the channel with that name. If there is none, the
// Field is one that Record refuses.
func (h *header) field(name string) (Field, bool) {
	i := slices.IndexFunc(h.Channels, func(c tacho.Channel) bool { return c.Name == name })
	return Field(i), i >= 0
}

// unknownChannel returns the error for a name that is no channel's.
func (h *header) unknownChannel(name string) error {
	var names []string
	for _, channel := range h.Channels {
		names = append(names, channel.Name)
	}
	return fmt.Errorf("there is no channel %.80q%s", name, hint.Nearest(name, names))
}
