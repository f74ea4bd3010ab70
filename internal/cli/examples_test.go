//go:build outside && unix

package cli_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestTheNodeExample(t *testing.T) {
	s := serve(t)
	out := string(testkit.Tool(t, nil, "node", filepath.Join(testkit.Root(), "examples", "node", "sampler.mjs"), s.listen))
	if id := s.listed(t, "--status", "complete"); out != "saved "+id+" with 7200 samples\n" || s.last(t, id, "gear", "fuel") != "gear=3 fuel=39.76" {
		t.Error(out)
	}
}

func TestTheCppExample(t *testing.T) {
	s, program := serve(t), filepath.Join(t.TempDir(), "telemetry")
	testkit.Tool(t, nil, "c++", "-std=c++17", "-Wall", "-Wextra", "-o", program, filepath.Join(testkit.Root(), "examples", "cpp", "telemetry.cpp"))
	b := s.bridge(t, "json", "5s")
	_, port, err := net.SplitHostPort(b.RemoteAddr().String())
	testkit.Check(t, err)
	out := string(testkit.Tool(t, nil, program, port))
	if got := s.last(t, b.saved(t, 1)[0], "t", "position_x", "position_y", "speed", "steering"); got != "t=10 position_x=80 position_y=-60 speed=20 steering=-15" || !strings.Contains(out, `"samples":601`) {
		t.Error(got, out)
	}
}
