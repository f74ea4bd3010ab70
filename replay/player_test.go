package replay_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/replay"
)

// busyDrive has so many seconds. In each, two of its five states change, one of them twice.
func busyDrive(seconds int) *replay.Drive {
	d := &replay.Drive{}
	for i := range seconds {
		at := tacho.Micros(i+1) * tacho.Second
		for n, state := range []int{i % 5, i % 5, i % 3} {
			d.Events = append(d.Events, tacho.Event{T: at, Channel: fmt.Sprint("state", state), Value: fmt.Sprint(i, n)})
		}
	}
	return d
}

func TestAPlayerHasTheStateOfItsDrive(t *testing.T) {
	d := busyDrive(10)
	player := replay.NewPlayer(d)
	// A drive that is still being recorded gains events.
	for _, events := range [][]tacho.Event{d.Events, busyDrive(20).Events, nil} {
		d.Events = events
		for at := 22 * tacho.Second; at >= 0; at -= tacho.Second / 2 {
			player.Seek(at)
			if got, want := player.State(), d.At(at); !reflect.DeepEqual(got, want) {
				t.Fatalf("%v, want %v", got, want)
			}
		}
	}
}

func TestWorkGrowsNoFasterThanTheDrive(t *testing.T) {
	testkit.CheckGrowth(t, ".", 300, map[string]func(*testing.T, int){
		"playing to the end and stepping back": func(t *testing.T, size int) {
			player := replay.NewPlayer(busyDrive(size))
			moves := 0
			player.Listen(func(replay.Update) { moves++ })
			for range size {
				player.Play(tacho.Second)
			}
			for player.PreviousEvent() {
				continue
			}
			if moves != 2*size-1 {
				t.Errorf("%d moves", moves)
			}
		},
	})
}
