package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tacho-telemetry/tacho"
)

// influxSettings are InfluxDB's defaults, but that it listens on loopback only,
// reports nothing, logs no requests, and lets a write wait its turn. With no
// wal-fsync-delay, it answers a write only after an fsync. Debian's build and
// the makers' have different names for the setting about reports.
const influxSettings = `
reporting-enabled = false
reporting-disabled = true
bind-address = "127.0.0.1:0"

[meta]
dir = %q

[data]
dir = %q
wal-dir = %q
wal-fsync-delay = "0s"
query-log-enabled = false

[coordinator]
write-timeout = "10m"

[monitor]
store-enabled = false

[http]
bind-address = "127.0.0.1:0"
log-enabled = false

[logging]
format = "json"
suppress-logo = true
`

// serveInfluxDB runs InfluxDB until ctx ends. It passes on whatever the log has
// above the level of information.
func (c *child) serveInfluxDB(ctx context.Context, dir, program string) error {
	settingsPath := filepath.Join(dir, "influxdb.conf")
	settings := fmt.Sprintf(influxSettings, filepath.Join(dir, "meta"), filepath.Join(dir, "data"), filepath.Join(dir, "wal"))
	if err := os.WriteFile(settingsPath, []byte(settings), 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, "run", "-config", settingsPath)
	log, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.serverPID.Store(int64(cmd.Process.Pid))

	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var entry struct{ Lvl, Msg, Addr string }
		err = json.Unmarshal(line, &entry)
		if err != nil || entry.Lvl != "info" {
			fmt.Fprintf(os.Stderr, "influxdb: %s", line)
		} else if entry.Msg == "Listening on HTTP" {
			tell(answer{HTTP: "http://" + entry.Addr})
		}
	}
	err = cmd.Wait()
	if ctx.Err() != nil {
		return nil // It was stopped on purpose.
	}
	return errors.Join(errors.New("it stopped by itself"), err)
}

// influxDB is a process of InfluxDB 1, with an empty database.
type influxDB struct{ *process }

func (b *bench) withInfluxDB(ctx context.Context, use func(*influxDB) error) error {
	return b.withProcess(ctx, roleInfluxDB, func(p *process) error {
		if err := p.awaitReady(ctx, "/ping"); err != nil {
			return err
		}
		db := &influxDB{p}
		if _, err := db.query(ctx, "CREATE DATABASE bench"); err != nil {
			return err
		}
		return use(db)
	})
}

// query runs a statement, and returns the first row of its result, if it has one.
func (db *influxDB) query(ctx context.Context, statement string) ([]float64, error) {
	path := "/query?db=bench&epoch=s&q=" + url.QueryEscape(statement)
	body, err := db.call(ctx, http.DefaultClient, http.MethodPost, path, nil)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Results []struct {
			Error  string
			Series []struct{ Values [][]float64 }
		}
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, fmt.Errorf("%s: %w", statement, err)
	}
	if len(answer.Results) != 1 || answer.Results[0].Error != "" {
		return nil, fmt.Errorf("%s: InfluxDB answered %.200s", statement, body)
	}
	series := answer.Results[0].Series
	if len(series) == 0 || len(series[0].Values) == 0 {
		return nil, nil
	}
	return series[0].Values[0], nil
}

// send writes a drive on a connection of its own, in batches of the same size as
// Tacho's, and waits for each before the next. It returns when the last was stored.
func (db *influxDB) send(ctx context.Context, id string, d *drive) (time.Time, error) {
	client := &http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	var lines []byte
	previous := tacho.Micros(-1)
	for first := 0; first < len(d.times); first += tacho.BatchSize {
		lines = lines[:0]
		for i := first; i < min(first+tacho.BatchSize, len(d.times)); i++ {
			// InfluxDB keeps one row for each time, so a repeat is moved on by a microsecond.
			previous = max(d.times[i], previous+1)
			lines = d.appendLine(lines, id, i, previous)
		}
		if _, err := db.call(ctx, client, http.MethodPost, "/write?db=bench&precision=u", lines); err != nil {
			return time.Time{}, err
		}
	}
	return time.Now(), nil
}

// appendLine adds sample i in the line protocol, with a field for each value that
// it has. Each value has the fewest digits that give its float32 back.
func (d *drive) appendLine(b []byte, id string, i int, t tacho.Micros) []byte {
	b = append(b, "samples,session="...)
	b = append(b, id...)
	separator := byte(' ')
	startField := func(name string) {
		b = append(b, separator)
		b = append(b, name...)
		b = append(b, '=')
		separator = ','
	}
	for j := range d.columns {
		c := &d.columns[j]
		if !math.IsNaN(c.values[i]) {
			startField(c.Name)
			b = strconv.AppendFloat(b, c.values[i], 'g', -1, 32)
		}
	}
	if d.hasGear(i) {
		startField(tacho.Gear)
		b = strconv.AppendInt(b, int64(d.gears[i]), 10)
		b = append(b, 'i')
	}
	if d.signals != nil {
		startField(tacho.TurnSignal)
		b = strconv.AppendQuote(b, d.signals[i])
	}
	b = append(b, ' ')
	b = strconv.AppendInt(b, startedAt.UnixMicro()+int64(t), 10)
	return append(b, '\n')
}

// checkValues fails unless the database holds every value of so many copies of a drive.
func (db *influxDB) checkValues(ctx context.Context, copies int, d *drive) error {
	row, err := db.query(ctx, "SELECT count(*) FROM samples")
	if err != nil {
		return err
	}
	stored := 0
	for i := 1; i < len(row); i++ { // The row has a time, and then a count for each field.
		stored += int(row[i])
	}
	if sent := copies * d.countValues(); stored != sent {
		return fmt.Errorf("InfluxDB holds %d of %d values", stored, sent)
	}
	return nil
}

// countValues counts the values of the channels and the states in all the samples.
func (d *drive) countValues() int {
	n := len(d.signals)
	for i := range d.times {
		for j := range d.columns {
			if !math.IsNaN(d.columns[j].values[i]) {
				n++
			}
		}
		if d.hasGear(i) {
			n++
		}
	}
	return n
}
