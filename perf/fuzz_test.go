package perf_test

import (
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/perf"
)

// steeredSource is a random source whose numbers a fuzzer can change one at a time.
type steeredSource struct {
	rand.Source
	calls   uint16
	changes map[uint16]byte // by the number of the call
}

func (s *steeredSource) Uint64() uint64 {
	s.calls++
	const everyByte = 0x0101010101010101
	return s.Source.Uint64() ^ uint64(s.changes[s.calls])*everyByte
}

// absurdDrive returns the drive of a seed. Each three bytes of changes alter one choice.
func absurdDrive(seed uint64, changes []byte) *randomDrive {
	source := &steeredSource{Source: rand.NewPCG(seed, 0), changes: map[uint16]byte{}}
	for ; len(changes) >= 3; changes = changes[3:] {
		source.changes[binary.LittleEndian.Uint16(changes)] = changes[2]
	}
	g := generator{Rand: rand.New(source), absurd: true, anyRules: seed%4 == 3}
	return g.drive()
}

// memoryBound is the most that measuring a drive may allocate.
func memoryBound(d *randomDrive) int64 {
	const (
		// A day of steering is resampled at 10 Hz, however few its samples.
		fixed   = 16 << 20
		perItem = 2000
	)
	items := len(d.Marks) + len(d.Events) + len(d.Rulings)
	for _, batch := range d.batches {
		if batch != nil {
			for _, track := range batch.Tracks() {
				items += len(track.Times)
			}
		}
	}
	return fixed + perItem*int64(items)
}

// checkAnyDrive checks what must hold of every drive, however absurd.
func checkAnyDrive(t *testing.T, seed uint64, changes []byte) {
	defer func() {
		if problem := recover(); problem != nil {
			t.Errorf("seed %d panics", seed)
			panic(problem)
		}
	}()
	d := absurdDrive(seed, changes)
	drive, rules, err := d.build()
	testkit.Check(t, err)

	var report *perf.Report
	allocated := testkit.Allocated(func() { report = perf.Measure(drive, rules) })
	// Rules can make a fault of every point of the grid, and then the report itself is large.
	const perFault = 2000
	if bound := memoryBound(d) + perFault*int64(len(report.Faults)); allocated > bound {
		t.Errorf("seed %d allocates %d bytes, and may take %d", seed, allocated, bound)
	}
	first, err := json.Marshal(report)
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	for _, s := range report.Scalars() {
		if (s.Value == nil) != (report.Unavailable[s.Name] != "") {
			t.Errorf("seed %d: %s is %v, with the reason %q", seed, s.Name, s.Value, report.Unavailable[s.Name])
		}
	}
	if again, _ := json.Marshal(perf.Measure(drive, rules)); string(again) != string(first) {
		t.Errorf("seed %d gives another report the second time", seed)
	}
}

func TestAnyDriveGivesAReport(t *testing.T) {
	for seed := range uint64(400) {
		checkAnyDrive(t, seed, nil)
	}
}

func TestMarksOutOfOrderAreMeasuredInOrder(t *testing.T) {
	d := leftTurn(never, looksLeft, mark(70, "junction", ""), junction, mark(1, "junction", "")).drive(clocks[0])
	if faults := perf.Measure(d, nil).Faults; len(faults) != 1 || faults[0].Kind != "no_signal" {
		t.Error(faults)
	}
}

func FuzzMeasure(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(seed, []byte{byte(seed), 0, 0xff})
	}
	f.Fuzz(checkAnyDrive)
}

func TestTwoSamplesADayApartTakeLittleMemory(t *testing.T) {
	d := &perf.Drive{Session: tacho.Session{MaxGap: tacho.MaxDuration}}
	var columns []tacho.Column
	for _, channel := range tacho.StandardChannels() {
		if channel.Name != tacho.Steering {
			columns = append(columns, tacho.Column{Channel: channel, Values: []float64{1, 2}})
		}
	}
	d.Samples.Add([]tacho.Micros{0, 24 * 3600 * tacho.Second}, columns)

	var report *perf.Report
	allocated := testkit.Allocated(func() { report = perf.Measure(d, nil) })
	if checked := strings.Join(report.Checked, " "); allocated > 1<<20 || !strings.Contains(checked, "harsh_cornering") {
		t.Errorf("%d bytes to check %s", allocated, checked)
	}
}
