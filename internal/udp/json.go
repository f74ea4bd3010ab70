package udp

import (
	"bytes"
	"net/netip"

	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/internal/lru"
)

// maxDialects is how many senders' frames and declarations are remembered.
const maxDialects = 1024

// jsonDecoder reads datagrams that are each a line of a drive log.
type jsonDecoder struct {
	parser logfile.LineParser
	// senders has what each sender's latest header said. That outlasts a drive, since
	// a pause may end one, and the datagrams after it are still in the same frame.
	senders *lru.Cache[netip.AddrPort, jsonSender]
	// sessions has the same by id, for a simulator that opens a new socket.
	sessions *lru.Cache[string, logfile.Dialect]
}

type jsonSender struct {
	sessionID string
	dialect   logfile.Dialect
}

func newJSONDecoder() *jsonDecoder {
	return &jsonDecoder{
		senders:  lru.New[netip.AddrPort, jsonSender](maxDialects),
		sessions: lru.New[string, logfile.Dialect](maxDialects),
	}
}

func (j *jsonDecoder) decode(data []byte, from netip.AddrPort) (*packet, error) {
	data = bytes.Trim(data, " \t\r\n\x00") // A sender in C may include its string's terminator.
	line, err := j.parser.Parse(data)
	if err != nil {
		return nil, err
	}
	dialect, err := j.dialectOf(line, from)
	if err != nil {
		return nil, err
	}
	if err := dialect.Convert(line); err != nil {
		return nil, err
	}
	return &packet{kind: kindJSON, t: line.T, timed: line.Timed, line: line, dialect: dialect}, nil
}

// dialectOf returns the dialect of a sender's line, and remembers any header that it has.
func (j *jsonDecoder) dialectOf(line *logfile.Line, from netip.AddrPort) (logfile.Dialect, error) {
	sender, _ := j.senders.Get(from)
	if line.Session == nil {
		return sender.dialect, nil
	}
	if err := logfile.CheckHeader(*line.Session); err != nil {
		return logfile.Dialect{}, err
	}

	id := line.Session.ID
	known := sender.dialect
	if id != sender.sessionID {
		known, _ = j.sessions.Get(id)
	}
	dialect, err := known.With(line)
	if err != nil {
		return logfile.Dialect{}, err
	}
	j.senders.Put(from, jsonSender{sessionID: id, dialect: dialect}, 1)
	if id != "" {
		j.sessions.Put(id, dialect, 1)
	}
	return dialect, nil
}
