package udp

import (
	"fmt"
	"math"
	"net/netip"
	"testing"
)

func FuzzPackets(f *testing.F) {
	for _, size := range []int{0, 64, 68, 88, 92, 96, 311, 324, 331} {
		f.Add(make([]byte, size))
		f.Add(append([]byte("BNG1"), make([]byte, max(size-4, 0))...))
	}
	f.Add([]byte(`{"time":1,"frame":"unreal","speed":2,"gear":"R","mark":"a:b","n":1,"session":{"id":"a"},"other":{"x":[1]}}`))
	decoders := []decoder{newDecoder("outgauge"), newDecoder("forza"), newDecoder("json")}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, decode := range decoders {
			p, err := decode(data, netip.AddrPort{})
			if err != nil {
				continue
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
