package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/tacho-telemetry/tacho/internal/hint"
	"github.com/tacho-telemetry/tacho/internal/study"
)

// These bound what the page shows. Its CSV has every fault.
const (
	maxListedClusters = 50
	maxListedMoments  = 100
	maxDrawnClusters  = 20
	maxDrawnOnPhone   = 8
)

// faultMap is the route, with where faults cluster.
type faultMap struct {
	Title string
	// Listed has the largest clusters, of Total.
	Listed []listedCluster
	Total  int

	route    *study.Route
	clusters []study.Cluster
	// kinds has every kind of fault that the drives made, the commonest first.
	kinds    []string
	checked  map[string]int
	drives   int
	distance shownUnit
	preferences
}

type listedCluster struct {
	study.Cluster
	Number int
	// Share and Where say how many drives it has, and where it is.
	Share, Where string
	Colour       colour
	Moments      []link
	// More counts the faults that are not among the moments.
	More int
}

func newFaultMap(v *scenarioView) *faultMap {
	route := v.Survey.Route
	m := &faultMap{
		Title: "Where faults cluster: " + v.Name, route: route, clusters: v.Survey.Clusters(),
		checked: v.Survey.Checked, drives: len(v.Survey.Drives), distance: v.routeUnit(route.Length), preferences: v.preferences,
	}
	drives := map[string]int{}
	for _, cluster := range m.clusters {
		drives[cluster.Kind] += cluster.Drives
	}
	m.kinds = slices.SortedFunc(maps.Keys(drives), func(a, b string) int { return cmp.Or(drives[b]-drives[a], cmp.Compare(a, b)) })
	if kind := v.asked.Kind; kind != "" {
		m.clusters = slices.DeleteFunc(m.clusters, func(c study.Cluster) bool { return c.Kind != kind })
	}
	m.Total = len(m.clusters)
	for i, cluster := range m.clusters[:min(m.Total, maxListedClusters)] {
		m.Listed = append(m.Listed, m.list(i+1, cluster))
	}
	return m
}

func (m *faultMap) list(number int, cluster study.Cluster) listedCluster {
	listed := listedCluster{
		Cluster: cluster,
		Number:  number,
		Share:   fmt.Sprintf("%d of %s", cluster.Drives, countDrives(m.checked[cluster.Kind])),
		Where:   "off the route",
		Colour:  dimInk,
		More:    max(len(cluster.Faults)-maxListedMoments, 0),
	}
	// The rarer kinds stay grey, so that no colour stands for two kinds.
	if rank := slices.Index(m.kinds, cluster.Kind); rank < len(palette) {
		listed.Colour = palette[rank]
	}
	if along, isOnRoute := m.route.Nearest(cluster.Place); isOnRoute {
		listed.Where = "at " + m.distance.Amount(along)
	}
	for _, fault := range slices.Backward(cluster.Faults[listed.More:]) {
		label := driveLabel(fault.Drive) + ", at " + clock(fault.T)
		listed.Moments = append(listed.Moments, link{Label: label, URL: replayURL(fault.Drive.ID, fault.T)})
	}
	return listed
}

// Caption says what the map shows.
func (m *faultMap) Caption() string {
	caption := fmt.Sprintf("A circle is the faults of one kind that began within about %s of one place. "+
		"Its area and its number show how many of the %s had one there.",
		m.unitFor("m").Amount(m.route.ClusterMetres()), countDrives(m.drives))
	if !m.route.ByPlace {
		caption += " For want of positions, the route is drawn straight, and a place is the distance driven."
	}
	return caption
}

// Figures returns the map in each of the page's widths.
func (m *faultMap) Figures() []*figure {
	return []*figure{m.figure(narrowFigure), m.figure(paperFigure)}
}

func (m *faultMap) figure(width float64) *figure {
	f := &figure{Title: m.Title, Caption: m.Caption(), Width: width}
	most := maxDrawnClusters
	if width == narrowFigure {
		most = maxDrawnOnPhone
	}
	drawn := m.Listed[:min(len(m.Listed), most)]
	view := m.fit(f, drawn)
	room := &labelRoom{width: f.Width, height: f.Height - mapFooter}
	m.drawRoute(f, view, room)
	m.drawClusters(f, view, room, drawn)
	m.drawDistances(f, view, room)

	y := f.Height - mapFooter/2
	unit := m.routeUnit(width / view.scale / 10)
	length := niceStep(width / view.scale / 10 * unit.scale)
	end := 8 + length/unit.scale*view.scale
	f.draw(pen{Stroke: dimInk, Width: 1.2}, fmt.Sprintf("M8 %gv4H%.1fv-4", y-1, end))
	f.write(dimInk, end+6, y, "start", fixed(3, length)+" "+unit.name)
	if len(drawn) < m.Total {
		f.write(dimInk, width-8, y, "end", fmt.Sprintf("Largest %d of %s", len(drawn), hint.Count(m.Total, "cluster", "clusters")))
	}
	return f
}

// mapFooter is the height of the row that has the scale.
const mapFooter = 26

// mapView puts places on a figure, with x to the right and y up, at one scale.
type mapView struct {
	middle, centre r2.Vec // in the world, and on the figure
	scale          float64
}

func (v mapView) at(place r2.Vec) r2.Vec {
	return r2.Vec{X: v.centre.X + (place.X-v.middle.X)*v.scale, Y: v.centre.Y - (place.Y-v.middle.Y)*v.scale}
}

// fit sets the figure's height, and returns a view that holds the route and some clusters.
func (m *faultMap) fit(f *figure, clusters []listedCluster) mapView {
	const tallest, shortest, heightPerLabel = 580, 150, 16
	var places []r2.Vec
	for _, cluster := range clusters {
		places = append(places, cluster.Place)
	}
	box := m.route.Bounds(places...)
	margin := 24 + f.Width/20
	size := box.Size()
	scale := min((f.Width-2*margin)/size.X, (tallest-2*margin)/size.Y)
	height := math.Ceil(max(size.Y*scale+2*margin, shortest, float64(len(clusters)*heightPerLabel)))
	f.Height = height + mapFooter
	return mapView{middle: box.Center(), centre: r2.Vec{X: f.Width / 2, Y: height / 2}, scale: scale}
}

func (m *faultMap) drawRoute(f *figure, view mapView, room *labelRoom) {
	const leastStep = 2
	path := ""
	for _, leg := range m.route.Legs() {
		line := []r2.Vec{view.at(leg[0])}
		for i, place := range leg {
			if point := view.at(place); i == len(leg)-1 || r2.Norm(r2.Sub(point, line[len(line)-1])) >= leastStep {
				line = append(line, point)
			}
		}
		path += linePath(line...)
	}
	f.draw(pen{Stroke: roadColour, Width: 4}, path)
	for station := range m.route.Stations() {
		room.road = append(room.road, view.at(m.route.PlaceAt(m.route.Along(station))))
	}
}

// drawClusters labels each cluster in words, so that its colour is only a help.
func (m *faultMap) drawClusters(f *figure, view mapView, room *labelRoom, clusters []listedCluster) {
	const leastRadius = 3
	radiusOf := func(c listedCluster) float64 {
		largest := 9 + f.Width/80
		return max(largest*math.Sqrt(float64(c.Drives)/float64(clusters[0].Drives)), leastRadius)
	}
	for _, cluster := range clusters {
		room.take(boxAround(view.at(cluster.Place), 2*radiusOf(cluster), 2*radiusOf(cluster)))
	}
	f.markPlace(room, view.at(m.route.PlaceAt(0)), "Start") // It has the first choice of room.
	var labels []shape
	for _, cluster := range clusters {
		centre, radius := view.at(cluster.Place), radiusOf(cluster)
		address := fmt.Sprintf("#cluster-%d", cluster.Number)
		tip := fmt.Sprintf("%s: %s, %s", kindName(cluster.Kind), cluster.Share, cluster.Where)
		disc := pen{Fill: cluster.Colour, Opacity: 0.3, Stroke: cluster.Colour, Width: 1.5}
		f.add(shape{pen: disc, Path: circlePath(centre.X, centre.Y, radius), URL: address, Tip: tip})

		text := fmt.Sprintf("%s · %d", shorten(kindName(cluster.Kind), f.Width/2), cluster.Drives)
		box, _ := room.find(centre, radius, textWidth(text)+4, f.Width/3)
		room.take(box)
		end := nearestIn(box, centre)
		start := r2.Add(centre, r2.Scale(radius/max(r2.Norm(r2.Sub(end, centre)), radius), r2.Sub(end, centre)))
		room.addLeader(start, end)
		f.draw(pen{Stroke: cluster.Colour, Width: 1}, linePath(start, end))
		at := box.Center()
		labels = append(labels, shape{pen: pen{Fill: ink}, X: at.X, Y: at.Y, Anchor: "middle", Text: text, URL: address, Tip: tip})
	}
	for _, label := range labels {
		f.add(label)
	}
}

// drawDistances marks round distances from the start, which tie the map to the chart along the route.
func (m *faultMap) drawDistances(f *figure, view mapView, room *labelRoom) {
	const marks, samePassMetres = 8, 30
	length := m.route.Length * m.distance.scale
	step := niceStep(length / marks)
	for n := 1.0; n*step <= length; n++ {
		along := n * step / m.distance.scale
		place := m.route.PlaceAt(along)
		// A later lap's distances would stand among the first one's.
		if first, _ := m.route.Nearest(place); along-first <= samePassMetres {
			f.markPlace(room, view.at(place), fixed(3, n*step)+" "+m.distance.name)
		}
	}
}

// markPlace draws a dot with a text beside it, if there is room for that.
func (f *figure) markPlace(room *labelRoom, point r2.Vec, text string) {
	const radius, reach = 3, 16
	if box, isFree := room.find(point, radius, textWidth(text), reach); isFree {
		room.take(box)
		f.draw(pen{Fill: dimInk}, circlePath(point.X, point.Y, radius))
		f.write(dimInk, box.Center().X, box.Center().Y, "middle", text)
	}
}

func (m *faultMap) writeCSV(w http.ResponseWriter) {
	file := startCSV(w, "faults", "cluster", "kind", "cluster_drives", "checked_drives", "cluster_distance_m",
		"session_id", "driver", "t", "x_m", "y_m", "replay")
	defer file.finish()
	for i, cluster := range m.clusters {
		var distance any
		if along, isOnRoute := m.route.Nearest(cluster.Place); isOnRoute {
			distance = roundToTenth(along)
		}
		for _, fault := range cluster.Faults {
			x, y := placeCells(m.route, fault.Place)
			file.row(i+1, cluster.Kind, cluster.Drives, m.checked[cluster.Kind], distance,
				fault.Drive.ID, fault.Drive.Driver, fault.T, x, y, replayURL(fault.Drive.ID, fault.T))
		}
	}
}
