package frame_test

import (
	"math"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/frame"
)

func near(a, b frame.Vector) bool {
	return frame.Vector{a[0] - b[0], a[1] - b[1], a[2] - b[2]}.Length() < 1e-12
}

func TestEachFrameGivesTachosAxesAndAngles(t *testing.T) {
	const angle = math.Pi / 6
	sin, cos := math.Sincos(angle)
	halfSin, halfCos := math.Sincos(angle / 2)
	for name, c := range map[string]struct {
		frame    frame.Frame
		point    frame.Vector // what (1, 2, 3) becomes
		yawed    frame.Vector
		pitched  frame.Vector
		vertical int // the frame's own axis that a yaw turns about
	}{
		"tacho":  {frame.Tacho, frame.Vector{1, 2, 3}, frame.Vector{cos, sin, 0}, frame.Vector{cos, 0, sin}, frame.Z},
		"unreal": {frame.Unreal, frame.Vector{1, -2, 3}, frame.Vector{cos, -sin, 0}, frame.Vector{cos, 0, sin}, frame.Z},
		"unity":  {frame.Unity, frame.Vector{1, 3, 2}, frame.Vector{sin, cos, 0}, frame.Vector{0, cos, -sin}, frame.Y},
		"ned":    {frame.NED, frame.Vector{1, -2, -3}, frame.Vector{cos, -sin, 0}, frame.Vector{cos, 0, sin}, frame.Z},
		"outsim": {frame.OutSim, frame.Vector{1, 2, 3}, frame.Vector{-sin, cos, 0}, frame.Vector{0, cos, sin}, frame.Z},
	} {
		if got := c.frame.Convert(frame.Vector{1, 2, 3}); got != c.point {
			t.Errorf("%s: the point is %v, want %v", name, got, c.point)
		}
		if got := c.frame.FromAngles(angle, 0); !near(got, c.yawed) {
			t.Errorf("%s: a yaw gives %v, want %v", name, got, c.yawed)
		}
		if got := c.frame.FromAngles(0, angle); !near(got, c.pitched) {
			t.Errorf("%s: a pitch gives %v, want %v", name, got, c.pitched)
		}
		var q frame.Vector // of a quaternion whose length is 3
		q[c.vertical] = 3 * halfSin
		if got := c.frame.FromQuaternion(3*halfCos, q[0], q[1], q[2]); !near(got, c.yawed) {
			t.Errorf("%s: the yaw as a quaternion gives %v, want %v", name, got, c.yawed)
		}
	}
}
