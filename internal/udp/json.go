package udp

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// envelope holds the members of a JSON datagram that are not part of its sample.
type envelope struct {
	Session *tacho.Session
	N       *int64
	Tags    []string
	End     bool
	Frame   string
}

var envelopeMembers = []string{"session", "n", "tags", "end", "frame"}

// jsonDecoder reads datagrams that have the names of Tacho's CSV. It reads them
// through the same profiles as files, so the two cannot differ.
type jsonDecoder struct {
	readers map[string]*logfile.ObjectReader // by the name of the frame, made when first needed
}

func newJSONDecoder() *jsonDecoder {
	return &jsonDecoder{readers: map[string]*logfile.ObjectReader{}}
}

func (j *jsonDecoder) decode(data []byte) (*packet, error) {
	data = bytes.Trim(data, " \t\r\n\x00") // A sender in C may include its string's terminator.
	object, err := logfile.ParseObject(data)
	if err != nil {
		return nil, err
	}
	var e envelope
	if err := json.Unmarshal(data, &e); err != nil {
		return nil, err
	}
	for _, name := range envelopeMembers {
		delete(object, name)
	}

	reader, err := j.readerFor(e.Frame)
	if err != nil {
		return nil, err
	}
	sample, err := reader.Read(object)
	if err != nil {
		return nil, err
	}
	return &packet{
		kind:    kindJSON,
		t:       sample.T,
		timed:   sample.Timed,
		values:  sample.Values,
		states:  sample.States,
		mark:    sample.Mark,
		ignored: sample.Ignored,
		session: e.Session,
		tags:    e.Tags,
		counter: e.N,
		end:     e.End,
	}, nil
}

func (j *jsonDecoder) readerFor(frameName string) (*logfile.ObjectReader, error) {
	if reader, ok := j.readers[frameName]; ok {
		return reader, nil
	}
	profile, err := profileFor(frameName)
	if err != nil {
		return nil, err
	}
	reader, err := logfile.NewObjectReader(profile)
	if err != nil {
		return nil, err
	}
	j.readers[frameName] = reader
	return reader, nil
}

// profileFor returns the built-in profile of an engine, or nil for Tacho's own units.
func profileFor(frameName string) (*logfile.Profile, error) {
	switch frameName {
	case "", "tacho":
		return nil, nil
	case "unreal", "unity":
		return logfile.LoadProfile(frameName)
	}
	return nil, fmt.Errorf("frame: %.40q is not tacho, unreal or unity", frameName)
}
