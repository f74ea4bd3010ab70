package cli_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/cli"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

type bridge struct {
	net.Conn
	stdout, stderr output
	stop           func() int
}

// bridge listens on a free loopback port, and returns a socket to it.
func (s *tacho) bridge(t *testing.T, profile, silence string) *bridge {
	ctx, ctrlC := context.WithCancel(t.Context())
	b, code := new(bridge), make(chan int, 1)
	go func() {
		code <- cli.Run(ctx, s.sendArgs("udp://:0", "--profile", profile, "--silence", silence, "--driver", "d-1"), nil, &b.stdout, &b.stderr)
	}()
	b.stop = sync.OnceValue(func() int { ctrlC(); return <-code })
	t.Cleanup(func() { b.stop() })
	address := regexp.MustCompile(`udp://(127\S+)\n`)
	testkit.Eventually(t, "the bridge", func() bool { return address.MatchString(b.stderr.String()) })
	var err error
	b.Conn, err = new(net.Dialer).DialContext(t.Context(), "udp", address.FindStringSubmatch(b.stderr.String())[1])
	testkit.Check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// put sends a packet of some size, with values by offset.
func (b *bridge) put(t *testing.T, size int, values map[int]any) {
	packet := make([]byte, size)
	for at, v := range values {
		if f, ok := v.(float64); ok {
			v = float32(f)
		}
		_, err := binary.Encode(packet[at:], binary.LittleEndian, v)
		testkit.Check(t, err)
	}
	b.say(t, string(packet))
}

func (b *bridge) say(t *testing.T, datagram string) {
	_, err := b.Write([]byte(datagram))
	testkit.Check(t, err)
}

func (b *bridge) saved(t *testing.T, n int) []string {
	testkit.Eventually(t, "the drives", func() bool { return len(strings.Fields(b.stdout.String())) == n })
	return strings.Fields(b.stdout.String())
}

// last returns the last value of each column that has one.
func (s *tacho) last(t *testing.T, id string, names ...string) (out string) {
	raw := s.table(t, "raw", "--session", id)
	for _, name := range names {
		cells := strings.Fields(strings.Join(raw[name], " "))
		out += fmt.Sprintf("%s=%.4g ", name, cell(t, cells[len(cells)-1]))
	}
	return strings.TrimSpace(out)
}

func TestOutGaugeAndOutSimAreOneDrive(t *testing.T) {
	s := serve(t)
	b := s.bridge(t, "outgauge", "1s")
	for i := range uint32(60) { // the left lamp blinks from 1 s to 3.7 s
		lamp := uint32(0)
		if i >= 10 && i < 38 && (i-10)/4%2 == 0 {
			lamp = 0x20
		}
		b.put(t, 96, map[int]any{0: 5000 + 100*i, 10: uint8(3), 12: 12.5, 16: 2100.0, 44: lamp, 48: 0.25})
		b.put(t, 64, map[int]any{0: 70 + 100*i, 16: math.Pi / 2, 40: 99.0, 52: -65536 * int32(i), 56: int32(32768)})
	}
	b.put(t, 50, nil)
	b.put(t, 92, map[int]any{12: math.NaN()})
	id := b.saved(t, 1)[0]
	events := s.table(t, "events", "--session", id, "--channel", "turn_signal")
	if got := s.last(t, id, "speed", "rpm", "throttle", "gear", "position_x", "position_y", "direction_x"); got != "speed=12.5 rpm=2100 throttle=0.25 gear=2 position_x=-59 position_y=0.5 direction_x=-1" ||
		fmt.Sprint(events["value"]) != "[off left off]" {
		t.Error(got, events)
	}

	// BeamNG has no clock, and its drive starts after the silence.
	b.put(t, 96, map[int]any{10: uint8(0), 12: 2.0, 44: uint32(0x60)})
	b.put(t, 88, map[int]any{0: []byte("BNG1"), 4: 7.0, 20: -2.0})
	id = b.saved(t, 2)[1]
	if got := s.last(t, id, "gear", "position_x", "direction_y"); got != "gear=-1 position_x=7 direction_y=1" || s.table(t, "raw", "--session", id)["turn_signal"][0] != "hazard" {
		t.Error(got)
	}
	if b.stop() != 0 || !strings.Contains(b.stderr.String(), "wrong packets skipped: 2") || len(strings.Fields(s.listed(t, "--driver", "d-1", "--status", "complete"))) != 2 {
		t.Error(b.stderr.String())
	}
}

func TestForzaPackets(t *testing.T) {
	s := serve(t)
	b := s.bridge(t, "forza", "1s")
	b.put(t, 311, nil) // a menu
	for i, now := range []uint32{math.MaxUint32 - 99, math.MaxUint32 - 99, 400} {
		size, d := []int{311, 331, 324}[i], []int{232, 232, 244}[i]
		b.put(t, size, map[int]any{0: int32(1), 4: now, 56: math.Pi / 6, d: 1.0, d + 4: 2.0, d + 8: 3.0, d + 12: 30.0, d + 72: uint8(51), d + 75: uint8(11), d + 76: int8(-127)})
	}
	id := b.saved(t, 1)[0]
	if got := s.last(t, id, "t", "position_y", "position_z", "direction_x", "speed", "brake", "gear", "steering"); got != "t=0.5 position_y=3 position_z=2 direction_x=0.5 speed=30 brake=0.2 gear=0 steering=180" {
		t.Error(got)
	}
}

func TestJSONDatagrams(t *testing.T) {
	s := serve(t)
	b := s.bridge(t, "json", "50ms")
	b.say(t, `{"session":{"id":"named","scenario":"ring"},"n":0,"time":100,"speed":1,"gear":1,"oil":3}`)
	// A session with an id survives a pause that is long enough to end a later drive with none.
	other, err := new(net.Dialer).DialContext(t.Context(), "udp", b.RemoteAddr().String())
	testkit.Check(t, err)
	_, err = other.Write([]byte(`{"speed":1}`))
	testkit.Check(t, err)
	testkit.Check(t, other.Close())
	b.saved(t, 1)
	for _, datagram := range []string{`{"n":3,"time":100.5,"speed":2,"mark":"hazard:dog","tags":["wet"]}`, `{"time":101,"speed":"fast"}`, `{"time":99,"speed":9}`, `[`} {
		b.say(t, datagram)
	}
	for range 2 { // the first answer may be lost
		b.say(t, `{"end":true}`)
		answer, notice := make([]byte, 1000), wire.Notice{}
		testkit.Check(t, b.SetReadDeadline(time.Now().Add(time.Minute)))
		n, err := b.Read(answer)
		want := wire.Notice{ID: "named", Status: "complete", Batches: 1, Samples: 2, Revision: 1, WhyNoScore: "the drive is under 50 m"}
		if testkit.Check(t, err); json.Unmarshal(answer[:n], &notice) != nil || notice != want {
			t.Fatalf("%s", answer[:n])
		}
	}
	b.say(t, `{"session":{"id":"unfinished"},"time":0,"speed":1}`)
	testkit.Eventually(t, "the next drive", func() bool { return strings.Contains(b.stderr.String(), "unfinished") })
	b.stop()
	for _, said := range []string{"were lost: named: 2", "skipped: 3", "oil"} {
		if !strings.Contains(b.stderr.String(), said) {
			t.Errorf("no %q in %s", said, b.stderr.String())
		}
	}
	if s.listed(t, "--tag", "wet", "--scenario", "ring", "--driver", "d-1") != "named" || s.listed(t, "--status", "interrupted") != "unfinished" {
		t.Error("the sessions are wrong")
	}
	marks := s.table(t, "marks")
	wantKinds := "[tacho.warning tacho.lost hazard tacho.lost tacho.lost tacho.lost]"
	if fmt.Sprint(marks["kind"]) != wantKinds || marks["label"][1] != "2 datagrams" || marks["t"][2] != "0.5" {
		t.Errorf("the marks are %q", marks)
	}
}

func TestSeveralFilesAndADryRun(t *testing.T) {
	s := serve(t)
	motec := testkit.WriteFile(t, "lap.csv", "Venue,Ring\n\nTime,Ground Speed,Oil\ns,km/h,C\n0,36,90\n1,72,90\n")
	fast := testkit.WriteFile(t, "fast.csv", "Time,Speed\n0,300\n")
	sent := s.send(t, fast, motec, "--meta", "rig=3")
	for _, said := range []string{"fast.csv: the column \"Speed\"", `speed from "Ground Speed" in km/h`, "ignored: Oil"} {
		sent.fails(t, 1, said)
	}
	if got := s.table(t, "sessions")["metadata"]; fmt.Sprint(got) != `[{"Venue":"Ring","rig":3}]` {
		t.Error(got)
	}
	starter := s.send(t, fast, "--dry-run")
	starter.fails(t, 1, `speed: {column: "Speed", unit: "km/h", assumed: true} # from 300 to 300`)
	s.send(t, fast, "--id", "mended", "--profile", testkit.WriteFile(t, "p.yaml", starter.stdout)).ok(t)
	if got := s.last(t, "mended", "speed"); got != "speed=83.33" {
		t.Error(got)
	}
}

func TestARefusedFileGetsNoAdviceForForks(t *testing.T) {
	s := serve(t)
	s.send(t, testkit.WriteFile(t, "first.csv", "time,speed\n0,1\n"), "--id", "taken").ok(t)
	refused := s.send(t, testkit.WriteFile(t, "second.csv", "time,speed\n0,2\n"), "--id", "taken")
	refused.fails(t, 1, "it is set aside in")
	if strings.Contains(refused.stderr, "--no-fork") {
		t.Error(refused.stderr)
	}
}
