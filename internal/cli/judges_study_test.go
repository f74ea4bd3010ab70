//go:build outside

package cli_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

// readMixedDatasets has each reader open each dataset by its folder, and compares every
// column with that of the same table as one file.
const readMixedDatasets = `
import pandas, polars, pyarrow as pa, pyarrow.parquet as pq
readers = {
    "pandas": lambda folder: pa.Table.from_pandas(pandas.read_parquet(folder)),
    "polars": lambda folder: polars.read_parquet(folder).to_arrow(),
    "duckdb": lambda folder: duckdb.read_parquet(folder, hive_partitioning=True).to_arrow_table(),
}
compared = {}
for name in ("raw", "resampled", "curves", "sessions", "performance"):
    whole = pq.read_table(name + ".parquet")
    whole = whole.select([column for column in whole.column_names if column != "date"])
    for reader, read in readers.items():
        table = read(name)
        assert table.column_names == whole.column_names + ["date"], (name, reader, table.column_names)
        for field in whole.schema:
            assert table[field.name].cast(field.type).to_pylist() == whole[field.name].to_pylist(), (name, reader, field)
    compared[name] = [column for column in whole.column_names if whole[column].null_count < whole.num_rows]
print(json.dumps(compared))
`

func TestPandasPolarsAndDuckDBReadEveryColumnOfAMixedDataset(t *testing.T) {
	s, dir := serve(t), t.TempDir()
	s.sendMixed(t)
	s.publish(t, testkit.Drive("later", 300, 1))
	for _, table := range []string{"raw", "resampled", "curves", "sessions", "performance"} {
		s.do(t, append(tableArgs(table), "--dataset", filepath.Join(dir, table))...).ok(t)
		s.do(t, append(tableArgs(table), "-o", filepath.Join(dir, table+".parquet"))...).ok(t)
	}
	var withValues map[string][]string
	python(t, dir, readMixedDatasets, &withValues)
	for table, want := range map[string]string{
		"raw":      "steering brake speed head_yaw clutch rpm gear",
		"sessions": `meta_RUN_3 meta_Run_4 meta_a "b"_ meta_run meta_run_2 meta_seat`,
	} {
		if got := strings.Join(withValues[table], " "); !strings.HasSuffix(got, want) {
			t.Errorf("%s has values in %s", table, got)
		}
	}
}

const judgedStudy = `channels:
  over: {expr: "speed - speed_limit", unit: m/s}
measures:
  over_mean: {of: over, stat: mean}
  over_sd: {of: over, stat: sd}
  over_min: {of: over, stat: min}
  over_max: {of: over, stat: max}
  over_median: {of: over, stat: median}
  over_first: {of: over, stat: first}
  over_last: {of: over, stat: last}
  braking_s: {when: "brake > 0.3", stat: time}
  brakings: {when: "brake > 0.3", stat: count}
regions:
  early: {from: 5.5, to: 21.25}
  works: {polygon: [[100, -4], [700, -4], [700, 6], [100, 6]]}
  hazards: {around: hazard, before: 1.5, after: 4}
  fast: {when: "speed > 20"}
`

// measureInSQL works out the study's visits, their measures and their summary from the tables
// raw, marks and sessions, none of which knows of the study. Times are in microseconds.
const measureInSQL = `
duckdb.sql("""
CREATE TABLE samples AS
  SELECT *, lead(us) OVER drive AS next_us, lead(speed) OVER drive AS next_speed, lead(excess) OVER drive AS next_excess,
    lead(x) OVER drive - x AS dx, lead(y) OVER drive - y AS dy,
    count(*) FILTER (speed <= 20) OVER drive AS fast_stretch, count(*) FILTER (brake <= 0.3) OVER drive AS brake_stretch
  FROM (SELECT session_id, round(t * 1e6) AS us, speed, speed - speed_limit AS excess, brake, position_x AS x, position_y AS y
        FROM 'raw.parquet')
  WINDOW drive AS (PARTITION BY session_id ORDER BY us);

-- The part of each step that lies in the rectangle.
CREATE TABLE in_works AS
  SELECT session_id, us + round(enters * (next_us - us)) AS a, us + round(leaves * (next_us - us)) AS b
  FROM (SELECT *,
          greatest(0, least((100 - x) / dx, (700 - x) / dx), least((-4 - y) / dy, (6 - y) / dy)) AS enters,
          least(1, greatest((100 - x) / dx, (700 - x) / dx), greatest((-4 - y) / dy, (6 - y) / dy)) AS leaves
        FROM samples WHERE next_us IS NOT NULL)
  WHERE enters < leaves;

CREATE TABLE visits AS SELECT *, row_number() OVER (PARTITION BY session_id, region ORDER BY a) AS visit FROM (
  SELECT session_id, 'all' AS region, min(us) AS a, max(us) AS b FROM samples GROUP BY session_id
  UNION ALL SELECT DISTINCT session_id, 'early', 5.5e6, 21.25e6 FROM samples
  UNION ALL SELECT session_id, 'hazards', round(t * 1e6) - 1.5e6, round(t * 1e6) + 4e6 FROM 'marks.parquet'
  UNION ALL SELECT session_id, 'fast', min(us), max(us) FROM samples WHERE speed > 20 GROUP BY session_id, fast_stretch
  UNION ALL SELECT session_id, 'works', min(a), max(b) FROM (
    SELECT *, count(*) FILTER (is_entry) OVER (PARTITION BY session_id ORDER BY a) AS entry
    FROM (SELECT *, a IS DISTINCT FROM lag(b) OVER (PARTITION BY session_id ORDER BY a) AS is_entry FROM in_works))
    GROUP BY session_id, entry);

-- A visit's samples and its interpolated ends, each with the time between its neighbours.
CREATE TABLE points AS
  SELECT *, coalesce(lead(us) OVER cut, us) - coalesce(lag(us) OVER cut, us) AS weight,
    (lead(us) OVER cut - us) / 1e6 * (speed + lead(speed) OVER cut) / 2 AS metres
  FROM (SELECT session_id, region, visit, us, speed, excess FROM visits JOIN samples USING (session_id) WHERE us BETWEEN a AND b
        UNION ALL
        SELECT session_id, region, visit, edge, speed + (next_speed - speed) * (edge - us) / (next_us - us),
          excess + (next_excess - excess) * (edge - us) / (next_us - us)
        FROM (SELECT *, unnest([a, b]) AS edge FROM visits) JOIN samples USING (session_id) WHERE us < edge AND edge < next_us)
  WINDOW cut AS (PARTITION BY session_id, region, visit ORDER BY us);

CREATE TABLE of_points AS
  SELECT session_id, region, visit, min(us) / 1e6 AS start_s, max(us) / 1e6 AS end_s,
    sum(metres) AS distance_m, max(speed) AS max_speed_mps, weighted_avg(speed, weight) AS mean_speed_mps,
    sqrt(weighted_avg(speed ** 2, weight) - mean_speed_mps ** 2) AS speed_sd_mps,
    weighted_avg(excess, weight) AS over_mean, sqrt(weighted_avg(excess ** 2, weight) - over_mean ** 2) AS over_sd,
    min(excess) AS over_min, max(excess) AS over_max, min(excess) FILTER (2 * weight_below >= weights) AS over_median,
    arg_min(excess, us) AS over_first, arg_max(excess, us) AS over_last
  FROM (SELECT *, sum(weight) OVER (PARTITION BY session_id, region, visit ORDER BY excess) AS weight_below,
          sum(weight) OVER (PARTITION BY session_id, region, visit) AS weights FROM points)
  GROUP BY session_id, region, visit;

CREATE TABLE of_braking AS
  SELECT session_id, region, visit, sum(greatest(0, least(b, released) - greatest(a, pressed))) / 1e6 AS braking_s,
    count(*) FILTER (pressed <= b AND last_pressed >= a) AS brakings
  FROM visits JOIN (SELECT session_id, min(us) AS pressed, max(us) AS last_pressed, max(coalesce(next_us, us)) AS released
                    FROM samples WHERE brake > 0.3 GROUP BY session_id, brake_stretch) USING (session_id)
  GROUP BY ALL;

CREATE TABLE expected AS FROM of_points JOIN of_braking USING (session_id, region, visit);

-- Student's t is from a printed table, for the three drivers of one group and the four of the other.
CREATE TABLE expected_summary AS
  SELECT meta_task, region, measure, count(*) AS n, avg(value) AS mean, stddev_samp(value) AS sd,
    mean - (CASE n WHEN 3 THEN 4.30265273 WHEN 4 THEN 3.18244631 END) * sd / sqrt(n) AS ci95_low, 2 * mean - ci95_low AS ci95_high
  FROM (SELECT meta_task, region, measure, driver, avg(value) AS value
        FROM (UNPIVOT expected ON * EXCLUDE (session_id, region, visit, start_s, end_s) INTO NAME measure VALUE value)
        JOIN 'sessions.parquet' USING (session_id) GROUP BY ALL)
  GROUP BY meta_task, region, measure;
""")

def compare(expected_table, file, keys):
    expected = duckdb.table(expected_table).df().set_index(keys).sort_index()
    exported = duckdb.read_parquet(file).df()
    if "measure" in keys:
        exported = exported[exported.measure.isin(expected.index.get_level_values("measure"))]
    exported = exported.set_index(keys).sort_index()[expected.columns]
    assert list(exported.index) == list(expected.index), (list(exported.index), list(expected.index))
    differences = (exported.astype(float) - expected.astype(float)).abs()
    assert (differences < 1e-5).all().all(), differences.max(skipna=False)
    return expected.groupby("region").size().to_dict()

print(json.dumps([
    compare("expected", "regions.parquet", ["session_id", "region", "visit"]),
    compare("expected_summary", "summary.parquet", ["meta_task", "region", "measure"]),
]))
`

// unevenDrive simulates a minute on a winding road, with steps of 10 to 90 ms and two hazards.
func unevenDrive(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 1))
	phase := 6 * random.Float64()
	var drive strings.Builder
	drive.WriteString("time,speed,speed_limit,brake,position_x,position_y,mark\n")
	x := 0.0
	for row, seconds := 0, 0.0; seconds < 60; row++ {
		speed := 17 + (5+float64(seed)/4)*math.Sin(seconds/4+phase)
		brake := max(0, math.Sin(seconds+phase))
		mark := ""
		if row == 300 || row == 700 {
			mark = "hazard"
		}
		fmt.Fprintf(&drive, "%.6f,%.6f,%.6f,%.6f,%.6f,%.6f,%s\n", seconds, speed, 15+seconds/10, brake, x, 9*math.Sin(x/60+phase), mark)
		step := 0.01 + 0.08*random.Float64()
		seconds += step
		x += speed * step
	}
	return drive.String()
}

func TestRegionsAndTheirSummaryEqualWhatDuckDBComputesFromRaw(t *testing.T) {
	s, dir := serve(t), t.TempDir()
	drives := []struct{ driver, task string }{
		{"ann", "none"}, {"ann", "none"}, {"bo", "none"}, {"cy", "none"},
		{"ann", "phone"}, {"bo", "phone"}, {"cy", "phone"}, {"di", "phone"},
	}
	for i, d := range drives {
		args := s.sendArgs("-", "--id", fmt.Sprint("s", i), "--driver", d.driver, "--meta", "task="+d.task)
		run(t, unevenDrive(uint64(i)), args...).ok(t)
	}
	study := testkit.WriteFile(t, "study.yaml", judgedStudy)
	for _, args := range [][]string{
		{"raw"}, {"marks"}, {"sessions"}, {"regions", "--study", study}, {"summary", "--study", study, "--by", "meta.task"},
	} {
		s.do(t, append([]string{"export", "-o", filepath.Join(dir, args[0]+".parquet")}, args...)...).ok(t)
	}

	var rows [2]map[string]int // of the regions and of the summary, by region
	python(t, dir, measureInSQL, &rows)
	const groups, measures = 2, 13
	for region, leastVisits := range map[string]int{"all": 1, "early": 1, "hazards": 2, "fast": 2, "works": 2} {
		if rows[0][region] < leastVisits*len(drives) || rows[1][region] != groups*measures {
			t.Errorf("%s has %d visits, and %d rows in the summary", region, rows[0][region], rows[1][region])
		}
	}
}
