package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// The wall forgets a drive that has been silent for so long, and is bounded.
const (
	forgetAfter = 30 * time.Second
	maxLive     = 10_000
	maxLiveSize = 32 << 10
)

// Wall keeps the latest live message of each drive. It parses one only when
// somebody looks, so drives that nobody watches cost almost nothing. The zero
// value is empty.
type Wall struct {
	mu     sync.Mutex
	drives map[string]heard
	swept  time.Time
}

type heard struct {
	data []byte
	at   time.Time
}

// Hear takes a message from the live subject of a session.
func (w *Wall) Hear(id string, data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sweep()
	if _, known := w.drives[id]; len(data) <= maxLiveSize && (known || len(w.drives) < maxLive && tacho.CheckID(id) == nil) {
		w.drives[id] = heard{data, time.Now()}
	}
}

func (w *Wall) sweep() {
	if w.drives == nil {
		w.drives = map[string]heard{}
	}
	if time.Since(w.swept) > time.Second {
		w.swept = time.Now()
		maps.DeleteFunc(w.drives, func(_ string, h heard) bool { return time.Since(h.at) > forgetAfter })
	}
}

type liveList struct {
	Items []liveDrive `json:"items"`
	More  bool        `json:"more" doc:"There are drives beyond the limit"`
}

type liveDrive struct {
	wire.Live
	Age float64 `json:"age_s" doc:"How long ago this was heard"`
}

func (s *server) getLive(w http.ResponseWriter, r *http.Request) error {
	limit, err := numberParam(r, "limit", 100)
	if err != nil {
		return err
	}
	s.Wall.mu.Lock()
	s.Wall.sweep()
	drives := maps.Clone(s.Wall.drives)
	s.Wall.mu.Unlock()
	list := liveList{Items: []liveDrive{}}
	for _, id := range slices.Sorted(maps.Keys(drives)) {
		d := liveDrive{wire.Live{Values: map[string]float64{}, States: map[string]string{}}, time.Since(drives[id].at).Seconds()}
		if json.Unmarshal(drives[id].data, &d.Live) != nil || d.Ended {
			continue
		} else if list.More = float64(len(list.Items)) >= limit; list.More {
			break
		}
		d.ID = id
		list.Items = append(list.Items, d)
	}
	return writeJSON(w, list)
}
