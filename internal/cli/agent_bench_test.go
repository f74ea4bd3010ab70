package cli_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// busyScene writes the log of a simulated drive, with all 14 channels of the trainee and
// the position, direction and speed of each other road user. Numbers have all their digits.
type busyScene struct {
	file      *os.File
	roadUsers int
	ticks     int // those that have been written
}

const sceneRate = 10 // in ticks a second

func newBusyScene(b *testing.B, logs, id string, roadUsers int) *busyScene {
	file, err := os.Create(filepath.Join(logs, id+".jsonl"))
	testkit.Check(b, err)
	b.Cleanup(func() { _ = file.Close() })
	_, err = fmt.Fprintln(file, `{"session":{}}`)
	testkit.Check(b, err)
	return &busyScene{file: file, roadUsers: roadUsers}
}

func (s *busyScene) write(b *testing.B, ticks int) {
	var text strings.Builder
	motion := func(t, ahead float64) {
		angle := (14*t + ahead) / 300
		fmt.Fprintf(&text, `"speed":%v,"position_x":%v,"position_y":%v,"position_z":%v,`,
			14+math.Sin(t/7+ahead), 300*math.Sin(angle), 300-300*math.Cos(angle), math.Sin(angle*3))
		fmt.Fprintf(&text, `"direction_x":%v,"direction_y":%v,"direction_z":0}`+"\n", math.Cos(angle), math.Sin(angle))
	}
	for range ticks {
		t := float64(s.ticks) / sceneRate
		s.ticks++
		fmt.Fprintf(&text, `{"time":%v,"steering":%v,"throttle":%v,"brake":0,"head_yaw":%v,"head_pitch":%v,`,
			t, 20*math.Sin(t), 0.3+math.Sin(t/3)/5, 30*math.Sin(t/2), math.Sin(t))
		fmt.Fprintf(&text, `"lane_offset":%v,"speed_limit":22,"gear":3,"turn_signal":"off",`, math.Sin(t/4)/3)
		motion(t, 0)
		for user := range s.roadUsers {
			fmt.Fprintf(&text, `{"time":%v,"road_user":"car-%d",`, t, user)
			motion(t, 18*float64(user+2))
		}
	}
	_, err := s.file.WriteString(text.String())
	testkit.Check(b, err)
}

// drive writes the scene in real time, five times a second, as the clients do.
func (s *busyScene) drive(b *testing.B, duration time.Duration) {
	const every = 200 * time.Millisecond
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for range duration / every {
		<-ticker.C
		s.write(b, int(sceneRate*every/time.Second))
	}
}

// BenchmarkAgentCPU gives the share of a core that the agent's whole process takes,
// while it follows the trainee and 100 road users in real time.
func BenchmarkAgentCPU(b *testing.B) {
	s := newTacho(b)
	s.start(b)
	s.ready(b)
	logs := b.TempDir()
	began := time.Now()
	agent := s.agent(b, logs)
	scene := newBusyScene(b, logs, "busy", 100)
	for b.Loop() {
		scene.drive(b, 30*time.Second)
	}
	agent.kill(b)
	cpu := agent.cmd.ProcessState.UserTime() + agent.cmd.ProcessState.SystemTime()
	b.ReportMetric(100*cpu.Seconds()/time.Since(began).Seconds(), "%core")
	if status, body := s.get(b, "/api/v1/sessions/busy"); !strings.Contains(string(body), "car-99") {
		b.Fatalf("the scene was not sent: %d %s", status, body)
	}
}

// BenchmarkEndToResult gives the time from writing the end of a ten-minute drive
// until its result is there. The drive's last seconds are written in real time.
func BenchmarkEndToResult(b *testing.B) {
	for _, roadUsers := range []int{0, 100} {
		b.Run(fmt.Sprint(roadUsers, "-road-users"), func(b *testing.B) {
			s := newTacho(b)
			s.start(b)
			s.ready(b)
			logs := b.TempDir()
			s.agent(b, logs)
			var total time.Duration
			drives := 0
			for ; b.Loop(); drives++ {
				id := fmt.Sprint("drive-", drives)
				scene := newBusyScene(b, logs, id, roadUsers)
				for range 590 {
					scene.write(b, sceneRate)
				}
				scene.drive(b, 10*time.Second)
				total += timeEnd(b, scene, logs, id)
			}
			b.ReportMetric(total.Seconds()/float64(drives), "s-to-result")
		})
	}
}

func timeEnd(b *testing.B, scene *busyScene, logs, id string) time.Duration {
	began := time.Now()
	_, err := fmt.Fprintln(scene.file, `{"end":true}`)
	testkit.Check(b, err)
	for time.Since(began) < time.Minute {
		if result, found := resultOf(logs, id); found {
			if result.Score == nil || result.Samples != scene.ticks {
				b.Fatalf("the result is %+v", result)
			}
			return time.Since(began)
		}
		time.Sleep(time.Millisecond)
	}
	b.Fatal("there is no result")
	return 0
}
