package wire_test

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

func jsonMessage(text string) wire.Message { return wire.Message{Body: []byte(text)} }

// Stored batches are decoded again, so what was once accepted must always be.
func TestJSONThatStricterReadersRefuse(t *testing.T) {
	for members, wantTag := range map[string]string{
		`"tags":["first"],"tags":["last"]`:             "last",
		`"tags":["kept"],"tags":null`:                  "kept",
		`"t\u0061gs":["escaped"]`:                      "escaped",
		`"tags":["a\ud800"]`:                           "a\ufffd",
		`"tags":["a\n` + "\xff" + `"]`:                 "a\n\ufffd",
		`"tags":["a"],"` + "\xff" + `":"` + "\xff\"":   "a",
		`"tags":["a"],"seq":"0","x":{"y":1,"y":1e999}`: "a",
	} {
		b, err := jsonMessage(batchWith(members)).Decode()
		if err != nil || len(b.Tags) != 1 || b.Tags[0] != wantTag {
			t.Errorf("%q gave the tags %q, and the error %v", members, b.Tags, err)
		}
	}
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	testkit.Check(t, err)
	return encoded
}

func TestAByteOrderMarkGivesTheEncoding(t *testing.T) {
	want := encode(t, decode(t, jsonMessage(everyField)))
	for name, text := range map[string]string{
		"UTF-8":    "\ufeff" + everyField,
		"UTF-16LE": utf16(t, unicode.LittleEndian, everyField),
		"UTF-16BE": utf16(t, unicode.BigEndian, everyField),
	} {
		if got := encode(t, decode(t, jsonMessage(text))); !bytes.Equal(got.Body, want.Body) {
			t.Errorf("%s gave another batch", name)
		}
	}

	// This is 24 MiB as it is sent, and 36 MiB in UTF-8.
	grows := utf16(t, unicode.LittleEndian, batchWith(`"x":"`+strings.Repeat("€", 12<<20)+`"`))
	if _, err := jsonMessage(grows).Decode(); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("a text that grows past the limit gave %v", err)
	}
}

func TestBrokenJSONStillNamesItsSender(t *testing.T) {
	const session = `"session":{"id":"a1","drive":"d7"}`
	const other = `"x":{"session":{"id":"b2","drive":"other"}}`
	long := strings.Repeat("a", 8<<20)
	for name, text := range map[string]string{
		"before the fault":          `{` + other + `,` + session + `,"t_us":[NaN]}`,
		"after the fault":           `{` + other + `,"t_us":[NaN],"y":"session",` + session + `}`,
		"in a text that is cut":     `{` + session + `,"t_us":[1,`,
		"far into the text":         `{"x":"` + long + `","t_us":[NaN],` + session + `}`,
		"after a fault in a name":   `{"x":{"` + long + `":NaN},` + session + `}`,
		"across the first 256 KiB":  `{"x":"` + long[:256<<10-20] + `",` + session + `,"t_us":[NaN]}`,
		"before something trailing": `{` + session + `}}`,
	} {
		m := jsonMessage(text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		b, err := m.Decode()
		runtime.ReadMemStats(&after)
		if err == nil || !strings.HasPrefix(err.Error(), "the batch is not JSON") || b.Session.Drive != "d7" {
			t.Errorf("%s: the drive is %q, and the error %v", name, b.Session.Drive, err)
		}
		if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 1 {
			t.Errorf("%s: allocated %d MiB", name, mib)
		}
	}
}

func TestBinaryIsRefusedAsJSON(t *testing.T) {
	protobuf := encode(t, decode(t, jsonMessage(everyField)))
	for name, text := range map[string]string{
		"Protocol Buffers with no Content-Type": string(protobuf.Body),
		"zstd with no Content-Encoding":         string(jsonMessage(everyField).Compressed().Body),
		"a terminator from C":                   "{\"format\":1,\x00",
		"UTF-16 with no mark":                   utf16(t, unicode.LittleEndian, everyField)[2:],
	} {
		if _, err := jsonMessage(text).Decode(); err == nil || !strings.HasPrefix(err.Error(), "the batch is not JSON") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
