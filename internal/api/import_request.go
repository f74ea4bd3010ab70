package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// ImportRequest is a file, with what tacho send takes as flags.
type ImportRequest struct {
	Content io.Reader `body:"application/octet-stream"`

	File     string `query:"file" doc:"The file's name, from which the default name and id come. For a profile with a path, it may have its folders"`
	Modified string `query:"modified" doc:"When the file was last written. It is the start if nothing else gives one. The default is now"`
	Timezone string `query:"timezone" doc:"The zone of times that have none, such as Europe/Berlin. The default is the server's"`
	Profile  string `query:"profile" doc:"The name of a built-in profile, or the YAML text of any other"`
	Encoding string `query:"encoding" doc:"Such as shift_jis, if it is not UTF-8, UTF-16 or Windows-1252"`
	Clock    string `query:"clock" enum:"file,steady" doc:"steady spaces the samples evenly between gaps"`

	Columns      []string `query:"column" doc:"POSITION:NAME:UNIT:SIGN corrects a column, as in 2:speed:km/h or 3:steering:rad:reversed"`
	Rate         float64  `query:"rate" minimum:"0.001" maximum:"1000000" doc:"Rows a second, for a file with no clock"`
	Frame        string   `query:"frame" doc:"Corrects the axes of positions and directions, as in a profile"`
	SteeringLock float64  `query:"steering_lock_deg" minimum:"1" maximum:"3600" doc:"Corrects the steering wheel's angle at full lock"`

	ID         string   `query:"id" doc:"The default comes from the file's name, its samples and these parameters"`
	Name       string   `query:"name"`
	Driver     string   `query:"driver"`
	Scenario   string   `query:"scenario"`
	Rig        string   `query:"rig"`
	Reports    []string `query:"reports,split" doc:"The kinds of mark that the simulator sends when they happen"`
	StartedAt  string   `query:"started_at"`
	Tags       []string `query:"tag"`
	Meta       []string `query:"meta" doc:"KEY=VALUE. A value that is JSON keeps its type"`
	Tolerances []string `query:"tolerance" doc:"CHANNEL=N, in the channel's unit"`

	With []string `query:"with" doc:"Is refused, since a request has one file. tacho send --with adds a second stream"`

	DryRun bool `query:"dry_run,bare" doc:"Store nothing, and only say how the file is read"`
}

// importJob is a request whose parameters have been checked.
type importJob struct {
	options     logfile.Options
	corrections logfile.Corrections
	given       tacho.Session
	labels      logfile.Labels
	dryRun      bool
}

// parse takes the zone for a request that names none.
func (in ImportRequest) parse(zone *time.Location) (importJob, error) {
	if len(withoutEmpty(in.With)) > 0 {
		return importJob{}, badRequest("with: a request has one file, so it cannot add a second stream: use tacho send --with")
	}
	var err error
	if in.Timezone != "" {
		if zone, err = time.LoadLocation(in.Timezone); err != nil {
			return importJob{}, badRequest("timezone: %.80q is not a zone such as Europe/Berlin", in.Timezone)
		}
	}
	job := importJob{dryRun: in.DryRun}
	job.labels = logfile.Labels{
		Name:      in.Name,
		Driver:    in.Driver,
		Scenario:  in.Scenario,
		StartedAt: in.StartedAt,
		Tags:      withoutEmpty(in.Tags),
		Metadata:  withoutEmpty(in.Meta),
	}
	if job.options, err = in.options(zone); err != nil {
		return importJob{}, err
	}
	if job.corrections, err = in.corrections(); err != nil {
		return importJob{}, err
	}
	if job.given, err = in.session(zone); err != nil {
		return importJob{}, err
	}
	if job.options.FromPath, err = job.options.Profile.ReadUploadName(in.File, job.given); err != nil {
		return importJob{}, badRequest("file: %v", err)
	}
	return job, nil
}

// withoutEmpty leaves out the empty fields that a form sends.
func withoutEmpty(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
}

func (in ImportRequest) options(zone *time.Location) (logfile.Options, error) {
	o := logfile.Options{
		Name:     logfile.Stem(cmp.Or(in.File, "drive")),
		Modified: time.Now(),
		Encoding: in.Encoding,
		Zone:     zone,
		Steady:   in.Clock == "steady",
	}
	if !o.Steady && in.Clock != "" && in.Clock != "file" {
		return o, badRequest("clock: %.40q is not file or steady", in.Clock)
	}
	var err error
	if in.Modified != "" {
		if o.Modified, err = ParseTime(in.Modified, zone); err != nil {
			return o, badRequest("modified: %v", err)
		}
	}
	if in.Profile != "" {
		if o.Profile, err = profileOf(in.Profile); err != nil {
			return o, badRequest("profile: %v", err)
		}
	}
	if o.Profile != nil && o.Profile.Path != "" {
		// The sender's system may not be the server's.
		o.Name = logfile.Stem(strings.ReplaceAll(cmp.Or(in.File, "drive"), `\`, "/"))
	}
	if o.Tolerances, err = logfile.ParseTolerances(withoutEmpty(in.Tolerances)); err != nil {
		return o, badRequest("tolerance: %v", err)
	}
	return o, nil
}

// profileOf returns a built-in profile by its name, or the one in a text. It reads no file.
func profileOf(text string) (*logfile.Profile, error) {
	if profile, found := logfile.BuiltInProfile(text); found {
		return profile, nil
	}
	if !strings.Contains(text, ":") {
		return nil, fmt.Errorf("%.80q is neither the text of a profile nor one of %s", text, strings.Join(logfile.BuiltInNames(), ", "))
	}
	if err := checkPlainYAML(text); err != nil {
		return nil, err
	}
	return logfile.ParseProfile([]byte(text))
}

// maxYAMLDepth is well beyond the brackets of any profile.
const maxYAMLDepth = 16

// checkPlainYAML refuses the forms with which a short text can take much memory to decode.
func checkPlainYAML(text string) error {
	depth := 0
	listsOnLine := map[int]int{}
	for _, t := range lexer.Tokenize(text) {
		switch t.Type {
		case token.AliasType:
			return errors.New("may have no alias, such as *name: write the value out")
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth = max(depth-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			listsOnLine[t.Position.Line]++
		}
		if depth+listsOnLine[t.Position.Line] > maxYAMLDepth {
			return fmt.Errorf("is nested deeper than %d levels", maxYAMLDepth)
		}
	}
	return nil
}

func (in ImportRequest) corrections() (logfile.Corrections, error) {
	c := logfile.Corrections{Rate: in.Rate, Frame: in.Frame, SteeringLock: in.SteeringLock}
	columns := withoutEmpty(in.Columns)
	if len(columns) > tacho.MaxChannels {
		return c, badRequest("column: at most %d can be corrected", tacho.MaxChannels)
	}
	for _, text := range columns {
		column, err := logfile.ParseColumnCorrection(text)
		if err != nil {
			return c, badRequest("column: %v", err)
		}
		c.Columns = append(c.Columns, column)
	}
	return c, nil
}

// session returns what the parameters say of the drive's header.
func (in ImportRequest) session(zone *time.Location) (tacho.Session, error) {
	s := tacho.Session{ID: in.ID, Name: in.Name, Driver: in.Driver, Scenario: in.Scenario, Rig: in.Rig, Reports: in.Reports}
	if in.ID != "" {
		if err := tacho.CheckID(in.ID); err != nil {
			return s, badRequest("id: %v", err)
		}
	}
	for _, tag := range withoutEmpty(in.Tags) {
		if err := tacho.CheckTag(tag); err != nil {
			return s, badRequest("tag: %v", err)
		}
	}
	var err error
	if in.StartedAt != "" {
		if s.StartedAt, err = ParseTime(in.StartedAt, zone); err != nil {
			return s, badRequest("started_at: %v", err)
		}
	}
	if s.Metadata, err = logfile.ParseMetadata(withoutEmpty(in.Meta)); err != nil {
		return s, badRequest("meta: %v", err)
	}
	return s, nil
}
