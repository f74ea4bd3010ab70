//go:build outside

package video

// These tests need ffmpeg, Xvfb and godot3. Each reads a clock from a video's pixels.

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/process"
)

// The clock is a row of squares at the top left: its milliseconds in binary, as examples/godot draws them.
const (
	clockBits  = 20
	squareSize = 16
)

// shownFrame is a frame of a session's video, and the time on the clock in it.
type shownFrame struct {
	api.Frame
	clock float64
}

// readClock fetches a video, and reads each of its frames.
func readClock(t *testing.T, client *api.Client, id, camera string) []shownFrame {
	ref := api.FileRef{ID: id, Name: camera}
	list, err := api.GetFrames.Call(t.Context(), client, ref)
	testkit.Check(t, err)
	stream, err := api.GetVideo.Open(t.Context(), client, ref)
	testkit.Check(t, err)
	defer stream.Close()
	video, err := io.ReadAll(stream)
	testkit.Check(t, err)

	shrink := fmt.Sprintf("crop=%d:%d:0:0,scale=%d:1:flags=area,format=gray", clockBits*squareSize, squareSize, clockBits)
	squares := testkit.Tool(t, nil, "ffmpeg", "-v", "error", "-i", testkit.WriteFile(t, "video", string(video)),
		"-vf", shrink, "-fps_mode", "passthrough", "-enc_time_base", "1:1000", "-f", "rawvideo", "-")
	if len(squares) != clockBits*len(list.Frames) {
		t.Fatalf("ffmpeg shows %d frames, and the API lists %d", len(squares)/clockBits, len(list.Frames))
	}
	frames := make([]shownFrame, len(list.Frames))
	for i := range frames {
		milliseconds := 0
		for bit, brightness := range squares[i*clockBits:][:clockBits] {
			milliseconds |= int(brightness/128) << bit
		}
		frames[i] = shownFrame{Frame: list.Frames[i], clock: float64(milliseconds) / 1000}
	}
	return frames
}

// startDisplay starts an X server for the programs that the test starts after it.
func startDisplay(t *testing.T) {
	server := exec.CommandContext(t.Context(), "Xvfb",
		"-displayfd", "1", "-screen", "0", "640x360x24", "-nolisten", "tcp", "-noreset")
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) } // It then removes its socket.
	out, err := server.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // How it ends does not matter.
	number, err := bufio.NewReader(out).ReadString('\n')
	testkit.Check(t, err)
	t.Setenv("DISPLAY", ":"+strings.TrimSpace(number))
}

// school is a real server and a rig with a screen, whose programs are started as a user would.
type school struct {
	*testing.T
	dir, tacho, logs string
	nats, http       string
	client           *api.Client
}

func newSchool(t *testing.T) *school {
	s := &school{T: t, dir: t.TempDir(), nats: testkit.FreeAddress(t), http: testkit.FreeAddress(t)}
	bin := t.TempDir()
	testkit.Check(t, process.DependOn(testkit.Root()))
	testkit.Check(t, process.Build(testkit.Root(), bin, "./cmd/tacho"))
	s.tacho = filepath.Join(bin, "tacho")
	t.Setenv("XDG_STATE_HOME", s.dir) // Godot finds the default folder of logs from this.
	s.logs = filepath.Join(s.dir, "tacho", "logs")
	startDisplay(t)

	process.Start(t, s.dir, s.tacho, "ingest", "--data", "data", "--listen", s.nats, "--http", s.http)
	var err error
	s.client, err = api.NewClient("http://"+s.http, "", nil)
	testkit.Check(t, err)
	testkit.Eventually(t, "the server", func() bool {
		_, err := api.ListSessions.Call(t.Context(), s.client, api.ListRequest{})
		return err == nil
	})
	return s
}

func (s *school) startAgent(args ...string) *process.Process {
	common := []string{"agent", "--logs", s.logs, "--nats", "nats://" + s.nats, "--server", s.http, "--capture", "screen"}
	agent := process.Start(s, s.dir, s.tacho, append(common, args...)...)
	agent.WaitFor(s, "following")
	return agent
}

func TestGodotsClockIsInLineWithItsSessionThroughAPause(t *testing.T) {
	s := newSchool(t)
	agent := s.startAgent()
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	project := filepath.Join(t.TempDir(), "godot") // Godot may leave files in its project.
	testkit.Check(t, os.CopyFS(project, os.DirFS(filepath.Join(testkit.Root(), "examples", "godot"))))
	godot := process.Start(t, project, "godot3", "--audio-driver", "Dummy", "--position", "0,0")
	godot.WaitFor(t, "Score 100: passed")
	agent.WaitFor(t, "a video is saved")
	godot.Kill()
	if strings.Contains(godot.Output(), "SCRIPT ERROR") {
		t.Error(godot.Output())
	}

	_, id, _ := strings.Cut(godot.Output(), "/sessions/")
	id = strings.Fields(id)[0]
	session, err := api.GetSession.Call(t.Context(), s.client, api.SessionRef{ID: id})
	testkit.Check(t, err)
	if session.Status != tacho.Complete || len(session.Children) != 1 || len(session.Videos) != 1 ||
		len(session.Warnings) > 0 {
		t.Errorf("the session is %s, with the traffic %v, %d videos and the warnings %q",
			session.Status, session.Children, len(session.Videos), session.Warnings)
	}
	frames := readClock(t, s.client, id, "screen")
	checkGodotsClock(t, frames, session.Duration)
	checkKeyframes(t, frames)
}

func checkGodotsClock(t *testing.T, frames []shownFrame, duration float64) {
	const pauseAt = 5.0
	var before, after int
	var paused []float64
	var worst float64
	for _, frame := range frames {
		if frame.T < 0 || frame.T > duration {
			continue
		}
		worst = max(worst, math.Abs(frame.clock-frame.T))
		if math.Abs(frame.clock-frame.T) > 0.1 {
			t.Errorf("%.3f s into the video the clock shows %.3f, at the session time %.3f", frame.VideoT, frame.clock, frame.T)
		}
		switch {
		case math.Abs(frame.clock-pauseAt) < 0.02:
			paused = append(paused, frame.VideoT)
		case frame.clock < pauseAt:
			before++
		default:
			after++
		}
	}
	t.Logf("the worst error is %.3f s, in %d frames before the pause, %d in it and %d after", worst, before, len(paused), after)
	if before < 20 || after < 20 || len(paused) == 0 || slices.Max(paused)-slices.Min(paused) < 2.5 {
		t.Error("the video lacks the pause, or the drive on one side of it")
	}
	if last := frames[len(frames)-1]; last.clock < duration-0.001 {
		t.Errorf("the video ends at %.3f s, before the drive does", last.clock)
	}
}

func checkKeyframes(t *testing.T, frames []shownFrame) {
	lastKey := math.MinInt32
	for i, frame := range frames {
		if frame.Key {
			lastKey = i
		}
		if i-lastKey >= 60 {
			t.Fatalf("no keyframe is among the 60 frames up to number %d", i)
		}
	}
}

// hasEnded is true too for a process that nobody has waited for yet.
func hasEnded(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || bytes.Contains(status, []byte(") Z "))
}

func TestARecordingEndsWithItsAgentAndIsUsed(t *testing.T) {
	s := newSchool(t)
	pidFile := filepath.Join(s.dir, "pid")
	ffmpeg := filepath.Join(s.dir, "ffmpeg")
	testkit.Check(t, os.WriteFile(ffmpeg, []byte("#!/bin/sh\necho $$ >'"+pidFile+"'\nexec ffmpeg \"$@\"\n"), 0o700))
	agent := s.startAgent("--ffmpeg", ffmpeg)

	log, err := os.Create(filepath.Join(s.logs, "a.jsonl"))
	testkit.Check(t, err)
	defer log.Close()
	fmt.Fprintln(log, `{"session": {}}`)
	start := time.Now()
	// driveUntil writes the log until so many recordings have two seconds or more, and returns the session time.
	driveUntil := func(recordings int) (now float64) {
		testkit.Eventually(t, "a recording", func() bool {
			now = time.Since(start).Seconds()
			fmt.Fprintf(log, `{"time": %f, "timestamp": %f, "speed": 1}`+"\n", now, wallOf(start).Seconds()+now)
			return s.countRecordings(2*tacho.Second) == recordings
		})
		return now
	}
	killedAt := driveUntil(1)
	agent.Kill()
	text, err := os.ReadFile(pidFile)
	testkit.Check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	testkit.Check(t, err)
	testkit.Eventually(t, "ffmpeg to end", func() bool { return hasEnded(pid) })

	// The simulator then crashes, so the screen is recorded for a silence that is no part of the drive.
	agent = s.startAgent("--silence", "4s")
	crashedAt := driveUntil(2)
	agent.WaitFor(t, "camera=screen-2")
	session, err := api.GetSession.Call(t.Context(), s.client, api.SessionRef{ID: "a"})
	testkit.Check(t, err)
	if len(session.Videos) != 2 {
		t.Fatalf("the session has the videos %+v, and the warnings %q", session.Videos, session.Warnings)
	}
	first, second := session.Videos[0], session.Videos[1]
	if end := second.Offset + second.Duration; first.Duration < 2 || second.Offset < killedAt ||
		end < crashedAt-0.1 || end > crashedAt+1 {
		t.Errorf("with a kill at %.1f s and a crash at %.1f s, the videos are %+v", killedAt, crashedAt, session.Videos)
	}
}

// countRecordings counts the agent's recordings that have some length.
func (s *school) countRecordings(length tacho.Micros) (count int) {
	service := &Service{config: Config{Dir: filepath.Join(s.logs, "agent-video")}}
	files, _ := filepath.Glob(service.config.path("*" + videoSuffix)) // The pattern is valid.
	for _, file := range files {
		filmed, err := service.readRecording(&recording{name: nameOf(filepath.Base(file))})
		if err == nil && filmed.length() >= length {
			count++
		}
	}
	return count
}

// film returns 20 s at 25 frames a second, with a clock that starts at zero.
func film(t *testing.T, suffix string, args ...string) []byte {
	const rate = 25
	var pixels []byte
	for frame := range 20 * rate {
		for bit := range clockBits {
			pixels = append(pixels, byte(frame*1000/rate>>bit&1)*255)
		}
	}
	path := filepath.Join(t.TempDir(), "film"+suffix)
	input := []string{"-v", "error", "-f", "rawvideo", "-pix_fmt", "gray", "-s", "20x1", "-r", "25", "-i", "-"}
	enlarge := []string{"-vf", "scale=320:16:flags=neighbor,format=yuv420p"}
	testkit.Tool(t, pixels, "ffmpeg", slices.Concat(input, enlarge, args, []string{path})...)
	content, err := os.ReadFile(path)
	testkit.Check(t, err)
	return content
}

// wantFilm checks that a drive's video shows the film in line, from and to the given seconds of it.
func (b *bay) wantFilm(id, camera string, driveStart, from, to float64) {
	b.Helper()
	frames := readClock(b.T, b.admin, id, camera)
	if first, last := frames[0].clock, frames[len(frames)-1].clock; math.Abs(first-from) > 0.1 || math.Abs(last-to) > 0.1 {
		b.Errorf("%s shows the film from %.2f to %.2f s; want %.2f to %.2f", id, first, last, from, to)
	}
	for _, frame := range frames {
		if math.Abs(frame.clock-driveStart-frame.T) > 0.05 {
			b.Fatalf("%s shows %.2f s of the film at %.2f s", id, frame.clock, frame.T)
		}
	}
}

// asOBSFragments makes ffmpeg write a fragmented MP4 as it does for OBS.
var asOBSFragments = []string{"-movflags", "frag_keyframe+empty_moov+delay_moov"}

func TestAFragmentedMP4IsSentOnceItsWriterHasClosedItOrGone(t *testing.T) {
	b := newBay(t, func(b *bay, c *Config) {
		c.Videos = b.videos
		c.Silence = time.Hour
	})
	whole := film(t, ".mp4", append([]string{"-c:v", "libx264", "-g", "50", "-sc_threshold", "0"}, asOBSFragments...)...)
	lastFragment := bytes.LastIndex(whole, []byte("moof")) - 4
	b.leaveFile(filepath.Join("closed", b.obsName(0, ".mp4")), whole, 21)
	b.leaveFile(filepath.Join("crashed", b.obsName(0, ".mp4")), whole[:lastFragment], 19)
	b.save("a", 2.5, 15)
	b.work()
	b.standStill(2 * time.Hour)
	b.wantVideos("a", "closed 20 s at -2.0")
	b.wantFilm("a", "closed", 2, 0, 19.96)
	b.standStill(9 * time.Hour)
	b.wantVideos("a", "closed 20 s at -2.0", "crashed 18 s at -2.0")
}

func TestAFileOfTwoDrivesIsCutSoThatEachShowsOnlyItsOwn(t *testing.T) {
	for name, muxer := range map[string][]string{"plain.mkv": nil, "plain.mp4": nil, "fragmented.mp4": asOBSFragments} {
		suffix := filepath.Ext(name)
		t.Run(name, func(t *testing.T) {
			b := newBay(t, func(b *bay, c *Config) {
				c.Videos = b.videos
				c.FFmpeg = ""
			})
			// Only the file itself says when it began. It has sound, and one keyframe.
			created := "creation_time=" + b.at(0.5).UTC().Format(time.RFC3339Nano)
			args := []string{"-c:v", "libx264", "-g", "999", "-metadata", created,
				"-filter_complex", "sine=duration=20", "-c:a", "aac"}
			b.leaveFile("take"+suffix, film(t, suffix, append(args, muxer...)...), 500)
			b.save("a", 2.5, 9.5)
			b.save("b", 11.5, 30)
			b.work()
			b.wantFilm("a", "take", 2, 2, 9)
			b.wantFilm("b", "take", 11, 11, 20)
			b.wantWaiting(0)
		})
	}
}

func TestARecordingIsCutToItsDriveAtAKeyframe(t *testing.T) {
	b := newBay(t, func(_ *bay, c *Config) {
		c.CaptureScreen = true
		c.FFmpeg = ""
	})
	b.leaveRecording("a", 0, film(t, ".webm", "-c:v", "libvpx-vp9", "-deadline", "realtime", "-g", "50", "-keyint_min", "50"))
	b.save("a", 7, 12)
	b.work()
	b.wantFilm("a", "screen", 7, 6, 12.5)
	b.wantWaiting(0)
}

func TestWithNoDisplayTheSessionSaysWhatFFmpegSaid(t *testing.T) {
	t.Setenv("DISPLAY", "")
	b := newBay(t, func(_ *bay, c *Config) {
		c.CaptureScreen = true
		c.FFmpeg = ""
	})
	b.SetDriving("a", true)
	b.saveNow("a")
	b.wantMissing("a", "screen", "Cannot open display")
}
