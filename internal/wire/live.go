package wire

// LiveSubjectPrefix followed by a session's id is the best-effort subject of
// live views. Nothing that goes there is stored.
const LiveSubjectPrefix = "tacho.live."

// Live is the latest state of a drive in progress, as JSON.
type Live struct {
	ID       string             `json:"id"`
	Name     string             `json:"name"`
	Driver   string             `json:"driver"`
	Scenario string             `json:"scenario"`
	Rig      string             `json:"rig,omitempty"`
	Drive    string             `json:"drive,omitempty"`
	T        float64            `json:"t" doc:"The session time, in seconds"`
	Values   map[string]float64 `json:"values"`
	States   map[string]string  `json:"states"`
	Ended    bool               `json:"ended,omitempty"`
}
