package api

import (
	"math"
	"net/http"

	"github.com/tacho-telemetry/tacho/internal/wire"
)

type liveList struct {
	Items []liveDrive `json:"items"`
	More  bool        `json:"more" doc:"There are drives beyond the limit"`
}

type liveDrive struct {
	wire.Live
	Age float64 `json:"age_s" doc:"How long ago this was heard"`
}

func (s *Server) getLive(w http.ResponseWriter, r *http.Request) error {
	limit, err := numberParam(r, "limit", 100)
	if err != nil {
		return err
	}
	drives, more := s.Wall.Drives(int(math.Ceil(limit)))
	list := liveList{Items: []liveDrive{}, More: more}
	for _, d := range drives {
		list.Items = append(list.Items, liveDrive{Live: d.Live, Age: d.Age.Seconds()})
	}
	return writeJSON(w, list)
}
