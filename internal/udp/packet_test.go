package udp

import (
	"bytes"
	"fmt"
	"math"
	"net/netip"
	"testing"

	"github.com/tacho-telemetry/tacho"
)

func FuzzPackets(f *testing.F) {
	for _, size := range []int{0, 64, 68, 88, 92, 96, 104, 112, 272, 280, 311, 324, 331} {
		f.Add(make([]byte, size))
		for _, magic := range []string{motionSimMagic, outSim2Magic} {
			f.Add(append([]byte(magic), make([]byte, max(size-4, 0))...))
		}
	}
	f.Add([]byte(`{"time":1,"frame":"unreal","speed":2,"gear":"R","mark":"a:b","n":1,"session":{"id":"a"},"other":{"x":[1]}}`))
	decoders := []decoder{newDecoder("outgauge"), newDecoder("forza"), newDecoder("json")}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, decode := range decoders {
			p, err := decode(data, netip.AddrPort{})
			if err != nil {
				continue
			}
			if gear, ok := p.states[tacho.Gear]; ok && (tacho.Event{Channel: tacho.Gear, Value: gear}).Validate() != nil {
				t.Errorf("the gear is %q", gear)
			}
			if p.kind == kindOutGauge && bytes.HasPrefix(data, []byte(outSim2Magic)) {
				t.Error("OutSim2 was taken for OutGauge")
			}
			for _, value := range p.entry().Values {
				if math.IsNaN(value.V) || math.IsInf(value.V, 0) {
					t.Errorf("%s is %v", value.Channel, value.V)
				}
			}
		}
	})
}

func TestAWrongDatagramDoesNotSpoilTheNext(t *testing.T) {
	for _, wrong := range []string{`{"time":"12:00:00"}`, `{"time":"a:b"}`, `{"time":"1,5"}`, `{"time":1,"speed":"2,5"}`} {
		decode := newDecoder("json")
		if _, err := decode([]byte(wrong), netip.AddrPort{}); err == nil {
			t.Errorf("%s was accepted", wrong)
		}
		p, err := decode([]byte(`{"time":1.5,"speed":2.5}`), netip.AddrPort{})
		if err != nil || p.t != 1_500_000 || fmt.Sprint(p.entry().Values) != "[{speed 2.5}]" {
			t.Errorf("after %s: %+v, %v", wrong, p, err)
		}
	}
}
