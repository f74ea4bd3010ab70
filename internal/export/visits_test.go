package export_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
