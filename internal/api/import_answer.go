package api

import (
	"math"
	"net/http"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// Reading says how a file is read, as far as it can be.
type Reading struct {
	Columns  []FileColumn `json:"columns" doc:"A drive log has none"`
	Mapped   []string     `json:"mapped" doc:"Where each quantity is read from, in words"`
	Warnings []string     `json:"warnings" doc:"What is assumed, mended or left out"`
	Profile  string       `json:"profile" doc:"YAML that reads the file in this way. For a refused file, it has the likeliest fixes"`
}

// FileColumn says what a column of a file holds, and what it is read as.
type FileColumn struct {
	Position int      `json:"position" doc:"It counts from 1"`
	Title    string   `json:"title"`
	ReadAs   string   `json:"read_as" doc:"Its name in a profile. It is empty if the column is not read"`
	Unit     string   `json:"unit"`
	Assumed  bool     `json:"assumed" doc:"Nothing states the unit"`
	Scale    float64  `json:"scale" doc:"It is applied before the offset and the unit. Below 0, it reverses the sign"`
	Offset   float64  `json:"offset"`
	Low      *float64 `json:"low" doc:"The least number in the column, as the file has it"`
	High     *float64 `json:"high"`
	Example  string   `json:"example" doc:"Its first cell that is not empty"`
}

// Import is a file that can be read and, unless it was a dry run, what became of its drive.
type Import struct {
	ID      string       `json:"id"`
	URL     string       `json:"url,omitempty" doc:"The session's page. A dry run has none"`
	Status  tacho.Status `json:"status,omitempty" doc:"A dry run has none"`
	Score   *float64     `json:"score"`
	Verdict string       `json:"verdict" doc:"passed, failed or empty"`
	Faults  int          `json:"faults"`
	Existed bool         `json:"existed" doc:"A session had this id before the request"`

	Driver    string    `json:"driver" doc:"From the parameters, or else from the file or its path. With none, it is whoever was seated at its rig"`
	Scenario  string    `json:"scenario"`
	StartedAt time.Time `json:"started_at"`
	HasStart  bool      `json:"file_has_start" doc:"The file's own times say when the drive began"`
	Rows      int       `json:"rows"`
	Duration  float64   `json:"duration_s"`
	Uneven    bool      `json:"uneven" doc:"The rows come in bursts, which clock=steady would even out"`
	Reading
}

// Refusal is the problem of a file that cannot be read as it is.
type Refusal struct {
	Problem
	Reading
	ProfileWorks bool     `json:"profile_works" doc:"The profile has been tried, and reads the file"`
	Further      []string `json:"further" doc:"What else is wrong, and is mended by the profile"`
}

// Unwrap lets a refusal count as any other problem.
func (r *Refusal) Unwrap() error { return &r.Problem }

func refusalOf(drive *logfile.Drive, cause error) *Refusal {
	return &Refusal{
		Problem:      *Problemf(http.StatusBadRequest, "%v", cause),
		Reading:      readingOf(drive),
		ProfileWorks: drive.StarterWorks,
		Further:      append([]string{}, drive.Further...),
	}
}

func importOf(drive *logfile.Drive, header tacho.Session) Import {
	return Import{
		ID:        header.ID,
		Driver:    header.Driver,
		Scenario:  header.Scenario,
		StartedAt: header.StartedAt.UTC(),
		HasStart:  !drive.Start.IsZero(),
		Rows:      drive.Rows,
		Duration:  drive.Duration.Seconds(),
		Uneven:    drive.Uneven,
		Reading:   readingOf(drive),
	}
}

// readingOf gives empty lists, and never null.
func readingOf(drive *logfile.Drive) Reading {
	reading := Reading{
		Columns:  []FileColumn{},
		Mapped:   append([]string{}, drive.Mapped...),
		Warnings: append([]string{}, drive.Warnings...),
		Profile:  drive.Starter,
	}
	for _, c := range drive.Columns {
		scale, offset := drive.Scaling(c)
		reading.Columns = append(reading.Columns, FileColumn{
			Position: c.Position,
			Title:    c.Title,
			ReadAs:   c.ReadAs,
			Unit:     c.Unit,
			Assumed:  c.Assumed,
			Scale:    scale,
			Offset:   offset,
			Low:      finiteOrNil(c.Low),
			High:     finiteOrNil(c.High),
			Example:  c.Example,
		})
	}
	return reading
}

func finiteOrNil(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
