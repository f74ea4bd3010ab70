//go:build outside

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

func TestPipelineMeasuresInfluxDB(t *testing.T) {
	temp := t.TempDir()
	var out strings.Builder
	args := []string{"-quick", "-temp", temp, "-drives", filepath.Join(temp, "none"), "pipeline"}
	testkit.Check(t, run(t.Context(), args, &out))
	if !strings.Contains(out.String(), "\n| InfluxDB | ") {
		t.Errorf("the report has no figures of InfluxDB:\n%s", &out)
	}
}

func TestInfluxDBWithValuesMissingIsCaught(t *testing.T) {
	drives, err := simulateDrives()
	testkit.Check(t, err)
	d := drives[0].asFloat32()
	b := &bench{options: options{influxd: "influxd"}, scratch: t.TempDir()}
	testkit.Check(t, b.withInfluxDB(t.Context(), func(db *influxDB) error {
		if _, err := db.send(t.Context(), sessionID(0), d); err != nil {
			return err
		}
		if err := db.checkValues(t.Context(), 2, d); err == nil {
			t.Error("one drive passed for two")
		}
		return db.checkValues(t.Context(), 1, d)
	}))
}
