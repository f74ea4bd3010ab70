package udp

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/session"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
	"github.com/tacho-telemetry/tacho/perf"
	"github.com/tacho-telemetry/tacho/sampler"
)

// playback gives a bridge generated datagrams, each with the time of its arrival.
type playback struct {
	t        *testing.T
	bridge   *Bridge
	ingester *rig.Ingester
	began    time.Time
	saved    chan sampler.Result
}

func newPlayback(t *testing.T, profile string) *playback {
	broker := rig.NewBroker(t)
	p := &playback{t: t, ingester: broker.Ingest(t, rig.Options{}), began: time.Now(), saved: make(chan sampler.Result, 4)}
	p.bridge = &Bridge{
		Profile:  profile,
		Config:   sampler.Config{URL: broker.URL, NoSpool: true, Log: rig.Quiet},
		Patience: time.Minute,
		Saved:    func(r sampler.Result) { p.saved <- r },
	}
	testkit.Check(t, p.bridge.prepare())
	return p
}

func (p *playback) arrive(milliseconds int, port uint16, data []byte) {
	from := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port)
	at := p.began.Add(time.Duration(milliseconds) * time.Millisecond)
	testkit.Check(p.t, p.bridge.handle(datagram{data: data, from: from, at: at}))
}

// end ends the one drive in progress, and returns what its sampler heard and what is stored.
func (p *playback) end() (sampler.Result, *session.Result) {
	for _, f := range p.bridge.feeds {
		p.bridge.end(f, false)
	}
	p.bridge.saving.Wait()
	result := <-p.saved
	testkit.Check(p.t, result.Err)
	return result, p.ingester.Result(p.t, result.ID)
}

// pack returns a packet of some size, with values by offset.
func pack(size int, values map[int]any) []byte {
	data := make([]byte, size)
	for offset, v := range values {
		if f, ok := v.(float64); ok {
			v = float32(f)
		}
		if _, err := binary.Encode(data[offset:], binary.LittleEndian, v); err != nil {
			panic(err)
		}
	}
	return data
}

// timedGames make a packet of a car at 10 m/s.
var timedGames = map[string]struct {
	profile string
	packet  func(ms uint32) []byte
}{
	"OutGauge": {"outgauge", func(ms uint32) []byte { return pack(92, map[int]any{0: ms, 12: 10.0}) }},
	"OutSim":   {"outsim", func(ms uint32) []byte { return pack(64, map[int]any{0: ms, 44: 10.0}) }},
	"OutSim2":  {"outsim", func(ms uint32) []byte { return pack(280, map[int]any{0: []byte("LFST"), 8: ms, 52: 10.0}) }},
	"Forza":    {"forza", func(ms uint32) []byte { return pack(311, map[int]any{0: int32(1), 4: ms, 244: 10.0}) }},
}

func TestAGamesLossReachesItsSession(t *testing.T) {
	for name, game := range timedGames {
		p := newPlayback(t, game.profile)
		for mishap, c := range map[string]struct {
			missing int    // how many packets never come
			port    uint16 // where the extra one comes from
			extra   []byte
			warning string
		}{
			"another's packet": {port: 2, extra: []byte("hello")},
			"a second is lost": {missing: 50, warning: "lost 50 datagrams (by the game's clock"},
			"a packet cut":     {port: 1, extra: game.packet(5000)[:50], warning: "lost 1 datagram ("},
			"one that is late": {port: 1, extra: game.packet(4900), warning: "lost 1 datagram (its time goes back)"},
		} {
			for i := range 500 {
				if i == 200 && c.extra != nil {
					p.arrive(20*i, c.port, c.extra)
				}
				if i < 200 || i >= 200+c.missing {
					p.arrive(20*i, 1, game.packet(uint32(1000+20*i)))
				}
			}
			heard, stored := p.end()
			warnings := strings.Join(stored.Session.Warnings, " ")
			isWithheld := heard.Verdict == "" && strings.Contains(heard.WhyNoScore, "lost")
			if c.warning == "" && (heard.Verdict != perf.Passed || strings.Contains(warnings, "lost")) ||
				c.warning != "" && (!isWithheld || !strings.Contains(warnings, c.warning)) {
				t.Errorf("%s, %s: %+v, with the warnings %q", name, mishap, heard, warnings)
			}
		}
	}
}

func TestOneMissingPacketOfAGameIsAWarning(t *testing.T) {
	for name, game := range timedGames {
		p := newPlayback(t, game.profile)
		for every, want := range map[int]string{
			1000: "",
			201:  "At 0:03.3: The game's clock skipped briefly 2 times, first here. Each is a slow frame or a missing datagram.",
		} {
			for i := 1; i <= 500; i++ {
				if ms := i * 1000 / 60; i%every != 0 {
					p.arrive(ms, 1, game.packet(uint32(ms)))
				}
			}
			heard, stored := p.end()
			warnings := slices.DeleteFunc(stored.Session.Warnings, func(w string) bool { return strings.Contains(w, "assumed") })
			if heard.Verdict != perf.Passed || strings.Join(warnings, " ") != want {
				t.Errorf("%s: %+v, with the warnings %q", name, heard, warnings)
			}
		}
	}
}

func TestASilenceOfAFeedWithNoClockIsALoss(t *testing.T) {
	p := newPlayback(t, "beamng")
	for name, packet := range map[string][]byte{
		"MotionSim": pack(88, map[int]any{0: []byte("BNG1"), 16: 10.0}),
		"OutGauge":  pack(96, map[int]any{12: 10.0}),
	} {
		for missing, want := range map[int]string{5: "", 50: "lost 50 datagrams (none came for 1.0 s"} {
			for i := range 500 {
				if i < 200 || i >= 200+missing {
					p.arrive(20*i, 1, packet)
				}
			}
			heard, stored := p.end()
			warnings := strings.Join(stored.Session.Warnings, " ")
			if (heard.Verdict == perf.Passed) != (want == "") || !strings.Contains(warnings, want) {
				t.Errorf("%s without %d: %+v, with the warnings %q", name, missing, heard, warnings)
			}
		}
	}
}

func TestAMenuInForzaIsNoLoss(t *testing.T) {
	p := newPlayback(t, "forza")
	for i := range 500 {
		packet := timedGames["Forza"].packet(uint32(20 * i))
		if i >= 200 && i < 260 {
			clear(packet)
		}
		p.arrive(20*i, 1, packet)
	}
	if heard, _ := p.end(); heard.Verdict != perf.Passed {
		t.Errorf("%+v", heard)
	}
}

func TestTheDatagramsBeforeTheFirstAreMissed(t *testing.T) {
	p := newPlayback(t, "json")
	for _, c := range []struct {
		id    string
		port  uint16
		first int
		lost  string
	}{
		{"from-0", 1, 0, ""},
		{"goes-on", 1, 10, ""},
		{"skips", 1, 23, "3 datagrams"},
		{"from-1", 1, 1, ""},
		{"late", 2, 6, "5 datagrams"},
		{"", 3, 500, ""}, // A drive with no id is whatever the bridge hears.
	} {
		for i := range 10 {
			p.arrive(1000*i, c.port, fmt.Appendf(nil, `{"session":{"id":%q},"n":%d,"time":%d,"speed":10}`, c.id, c.first+i, i))
		}
		heard, stored := p.end()
		var lost string
		for _, mark := range stored.Trainee.Marks {
			lost += mark.Label
		}
		if lost != c.lost || (heard.Verdict == perf.Passed) != (c.lost == "") {
			t.Errorf("%q lost %q: %+v", c.id, lost, heard)
		}
	}
}

func TestBeamNGsSpeedIsTheCarsAndNotTheWheels(t *testing.T) {
	p := newPlayback(t, "beamng")
	for i := range 600 {
		wheels := 10.0
		if i >= 100 && i < 200 {
			wheels = 0 // They are locked.
		}
		if i < 400 {
			p.arrive(20*i, 1, pack(88, map[int]any{0: []byte("BNG1"), 16: 10.0}))
		}
		p.arrive(20*i+7, 2, pack(96, map[int]any{10: int8(2), 12: wheels}))
	}
	// OutGauge stands in for the last four seconds.
	_, stored := p.end()
	if report := stored.Performance; len(report.Faults) > 0 || math.Abs(*report.Distance-119.87) > 0.01 {
		t.Errorf("%v m, with %v", *report.Distance, report.Faults)
	}

	p.arrive(0, 1, pack(88, map[int]any{0: []byte("BNG1")}))
	p.arrive(20, 1, pack(88, map[int]any{0: []byte("BNG1"), 16: math.NaN()}))
	if _, stored := p.end(); len(stored.Trainee.Marks) != 1 || stored.Trainee.Marks[0].Kind != tacho.MarkLost {
		t.Errorf("after a wrong packet, the marks are %v", stored.Trainee.Marks)
	}
}

func TestOutGaugesGearIsSigned(t *testing.T) {
	for sent, want := range map[int8]string{-3: "-1", -1: "-1", 0: "-1", 1: "0", 7: "6"} {
		p, err := decodeOutFeed(pack(96, map[int]any{10: sent}))
		if err != nil || p.states[tacho.Gear] != want {
			t.Errorf("%d gives %+v, %v", sent, p, err)
		}
	}
}

func TestOutSim2(t *testing.T) {
	whole := pack(280, map[int]any{
		0: []byte("LFST"), 4: int32(7), 8: uint32(1500), 24: math.Pi / 2, 48: -3.0, 52: 4.0,
		60: int32(2 * 65536), 64: int32(-65536), 72: 0.5, 76: 0.25, 80: math.Pi / 36, 92: uint8(4), 96: 100 * math.Pi,
	})
	for size, drive := range map[int]string{92: "0 ", 104: "3000 3", 112: "3000 3", 272: "3000 3", 280: "3000 3"} {
		p, err := decodeOutFeed(whole[:size])
		testkit.Check(t, err)
		got := fmt.Sprint(p.t)
		for _, name := range strings.Fields("speed position_x position_y direction_x throttle brake steering rpm") {
			got += fmt.Sprintf(" %.4g", p.values[name])
		}
		if got += " " + p.states[tacho.Gear]; got != "1500000 5 2 -1 -1 0.5 0.25 50 "+drive {
			t.Errorf("%d bytes give %s", size, got)
		}
	}
	for _, size := range []int{4, 64, 68, 96, 276} {
		if _, err := decodeOutFeed(whole[:size]); err == nil || !strings.Contains(err.Error(), "OutSim Opts") {
			t.Errorf("%d bytes: %v", size, err)
		}
	}

	p := newPlayback(t, "outsim")
	for i := range 100 {
		p.arrive(20*i, 1, timedGames["OutSim2"].packet(uint32(1000+20*i)))
		p.arrive(20*i, 2, pack(92, map[int]any{0: uint32(50 + 20*i), 10: int8(3), 12: 30.0}))
	}
	_, stored := p.end()
	isAssumption := func(warning string) bool { return strings.Contains(warning, "steering is assumed") }
	report := stored.Performance
	if *report.MaxSpeed != 10 || *report.GearChanges > 1 || !slices.ContainsFunc(stored.Session.Warnings, isAssumption) {
		t.Errorf("%v m/s, %d gear changes, and the warnings %q", *report.MaxSpeed, *report.GearChanges, stored.Session.Warnings)
	}
}
