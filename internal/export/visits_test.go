package export_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/export"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/internal/testkit/rig"
)

func storeDrives(t *testing.T, count int) *rig.Ingester {
	broker := rig.NewBroker(t)
	ingester := broker.Ingest(t, rig.Options{})
	for n := range count {
		broker.Send(t, testkit.Drive(fmt.Sprint("s", n), 200, uint64(n)))
	}
	return ingester
}

func TestMeasuringStopsWithItsRequest(t *testing.T) {
	ingester := storeDrives(t, 4)
	for _, table := range []string{export.Regions, export.Summary} {
		ctx, hangUp := context.WithCancel(t.Context())
		job, err := export.Choose(ctx, ingester.Archive, nil, export.Query{Table: table})
		testkit.Check(t, err)
		measured := 0
		err = job.Write(ctx, io.Discard, func() {
			measured++
			hangUp()
		})
		if !errors.Is(err, context.Canceled) || measured != 1 {
			t.Errorf("%s: %v after %d drives", table, err, measured)
		}
	}
}

func TestTheFaultsOfAStudyAreExportedByKind(t *testing.T) {
	ingester := storeDrives(t, 2)
	const study = "faults: {late: {when: 't >= 1', severity: serious, say: Too late.}}"
	lateRows := func(query export.Query) int {
		query.Table, query.Format = "faults", "csv"
		job, err := export.Choose(t.Context(), ingester.Archive, nil, query)
		testkit.Check(t, err)
		var table strings.Builder
		testkit.Check(t, job.Write(t.Context(), &table, func() {}))
		return len(regexp.MustCompile(`(?m)^s[01],,1\.0,.*,late,.*,serious,.*Too late\.`).FindAllString(table.String(), -1))
	}
	stored := lateRows(export.Query{})
	studied := lateRows(export.Query{Study: study})
	before := lateRows(export.Query{Study: study, End: new(0.5)})
	if stored != 0 || studied != 2 || before != 0 {
		t.Errorf("the fault has %d rows with no study, %d with it, and %d in a window before it", stored, studied, before)
	}
}

func TestNumbersThatDoNotCompareAreWarnedOf(t *testing.T) {
	broker := rig.NewBroker(t)
	ingester := broker.Ingest(t, rig.Options{})
	// Each drive lasts 10 s, and its eye tracker runs for as many samples as it has here.
	for id, tracked := range map[string]int{"whole": 101, "whole-again": 95, "half": 51, "none": 0} {
		drive := &tacho.Batch{Session: testkit.Header(id), Last: true}
		drive.Session.Name = strings.TrimSuffix(id, "-again")
		speed := tacho.Column{Channel: tacho.DefaultChannel(tacho.Speed)}
		gaze := tacho.Column{Channel: tacho.DefaultChannel("gaze")}
		for i := range 101 {
			drive.Times = append(drive.Times, tacho.Micros(i)*tacho.Second/10)
			speed.Values = append(speed.Values, 10)
			gaze.Values = append(gaze.Values, math.NaN())
			if i < tracked {
				gaze.Values[i] = 30
			}
		}
		drive.Columns = []tacho.Column{speed, gaze}
		broker.Send(t, drive)
	}

	const study = "measures: {away_s: {when: gaze > 20, stat: time}}\nfaults: {stare: {when: gaze > 20, severity: minor}, idle: {when: gaze < 1, severity: off}}"
	want := []string{
		"1 drive (whole-again): the same name, driver, start and length as an earlier one",
		"1 drive (half): away_s is taken from under 90% of the drive",
		"1 drive (half): stare is taken from under 90% of the drive",
		"1 drive (none): not checked for the fault stare",
	}
	for _, table := range []string{export.Regions, export.Summary, "faults"} {
		job, err := export.Choose(t.Context(), ingester.Archive, nil, export.Query{Table: table, Study: study})
		testkit.Check(t, err)
		testkit.Check(t, job.Write(t.Context(), io.Discard, func() {}))
		if !slices.EqualFunc(job.Warnings, want, strings.HasPrefix) {
			t.Errorf("%s warns %q", table, job.Warnings)
		}
	}
}

func TestADriveWithDamagedSamplesIsLeftOutUnlessItIsNamed(t *testing.T) {
	ingester := storeDrives(t, 2)
	batches, err := filepath.Glob(filepath.Join(ingester.Dir, "sessions", "s0", "batches", "*"))
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(batches[0], []byte("damaged"), 0o600))

	query := export.Query{Table: export.Regions, Format: export.CSV}
	job, err := export.Choose(t.Context(), ingester.Archive, nil, query)
	testkit.Check(t, err)
	var table strings.Builder
	testkit.Check(t, job.Write(t.Context(), &table, func() {}))
	hasOnlyTheOther := strings.Contains(table.String(), "\ns1,") && !strings.Contains(table.String(), "\ns0,")
	if warnings := fmt.Sprint(job.Warnings); !hasOnlyTheOther || !strings.Contains(warnings, "s0 cannot be read") {
		t.Errorf("the warnings are %s, and the table is %s", warnings, table.String())
	}

	query.Sessions = []string{"s0"}
	job, err = export.Choose(t.Context(), ingester.Archive, nil, query)
	testkit.Check(t, err)
	if err := job.Write(t.Context(), io.Discard, func() {}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the named drive gives %v", err)
	}
}
