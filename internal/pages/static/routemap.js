// The scene from above: the routes, the markers that move along them, and a scale bar.

import { addSVGElement, setAttributes, setText } from "./dom.js";
import { CarMarker, RoadUserMarker } from "./markers.js";
import { routeFromPositions, routeInterval, splitAtBreaks } from "./route.js";
import { beforeStart } from "./track.js";

/** @import {Drive} from "./drive.js" */
/** @import {MapView} from "./markers.js" */
/** @import {RoutePoint} from "./route.js" */

/** @typedef {{x: number, y: number, width: number, height: number}} Bounds A box's middle and size, in metres. */

/** The class that colours each side. */
const sideClasses = ["own", "other"];

const closeUpMetres = 75;
const smallestBoundsMetres = 20;
const marginPixels = 22;
const scaleBarPixels = 60; // at most

// A live drive's route is drawn again when the drive has grown by this share.
const redrawShare = 0.001;

// A map that has no room yet still needs a scale above 0.
const fewestPixelsPerMetre = 1e-6;

/**
 * Returns the box around some points.
 * @param {RoutePoint[]} points
 * @returns {Bounds}
 */
function boundsOf(points) {
  const first = points[0] ?? { x: 0, y: 0 };
  let left = first.x;
  let right = first.x;
  let bottom = first.y;
  let top = first.y;
  for (const { x, y } of points) {
    left = Math.min(left, x);
    right = Math.max(right, x);
    bottom = Math.min(bottom, y);
    top = Math.max(top, y);
  }
  return {
    x: (left + right) / 2,
    y: (bottom + top) / 2,
    width: Math.max(right - left, smallestBoundsMetres),
    height: Math.max(top - bottom, smallestBoundsMetres),
  };
}

/**
 * Returns the SVG path of a route. It is in metres from the middle of the bounds, since SVG has too few digits for a
 * world's coordinates.
 * @param {RoutePoint[]} route
 * @param {number} interval The usual seconds between two points.
 * @param {Bounds} bounds
 */
function pathOf(route, interval, bounds) {
  /** @param {RoutePoint} point */
  const coordinates = (point) => `${(point.x - bounds.x).toFixed(2)} ${(bounds.y - point.y).toFixed(2)}`;
  const roads = splitAtBreaks(route, interval).map((road) => `M${road.map(coordinates).join("L")}`);
  return roads.join("");
}

export class RouteMap {
  /**
   * @param {SVGSVGElement} svg
   * @param {Drive[]} drives The road users that are shown are those of the first.
   */
  constructor(svg, drives) {
    this.svg = svg;
    this.drives = drives;
    /** The drive that the close-up follows. */
    this.drive = drives[0];
    /** Whether the map opens as a close-up, which it does for one drive with traffic. */
    this.opensCloseUp = false;
    /** Whether the view follows the first car, near enough to show road users at their size. */
    this.isCloseUp = false;
    /** The map's size in CSS pixels, when it was last measured. */
    this.size = { width: 0, height: 0 };
    this.hasRoute = false;
    this.bounds = boundsOf([]);
    /** The edition and the duration of the first drive, when the routes were last drawn. */
    this.drawn = { edition: 0, duration: 0 };

    // What is added later lies on top.
    this.routeLayer = addSVGElement(svg, "g");
    this.paths = drives.map((_, side) => {
      const group = addSVGElement(this.routeLayer, "g", { class: sideClasses[side] });
      return addSVGElement(group, "path", { class: "path" });
    });
    this.roadUserLayer = addSVGElement(svg, "g");
    /** @type {RoadUserMarker[]} */
    this.roadUsers = [];
    this.cars = drives.map((drive, side) => new CarMarker(svg, drive, sideClasses[side]));
    this.scaleBar = addSVGElement(svg, "path", { class: "ruler" });
    this.legend = addSVGElement(svg, "text", { x: "2" });
    this.showDrives();
  }

  /** Catches up with the first drive, which may have grown or been replaced. */
  showDrives() {
    const { edition, duration, roadUsers, hasPositions } = this.drive;
    if (edition !== this.drawn.edition) {
      this.roadUserLayer.replaceChildren();
      this.roadUsers = [];
    }
    for (const roadUser of roadUsers.slice(this.roadUsers.length)) {
      this.roadUsers.push(new RoadUserMarker(this.roadUserLayer, roadUser));
    }
    if (edition !== this.drawn.edition || duration > this.drawn.duration * (1 + redrawShare)) {
      this.drawn = { edition, duration };
      this.drawRoutes();
    }
    // Traffic may come late to a live drive.
    if (!this.opensCloseUp && this.drives.length === 1 && roadUsers.length > 0 && hasPositions) {
      this.opensCloseUp = true;
      this.isCloseUp = true;
    }
  }

  drawRoutes() {
    const routes = this.drives.map((drive) => (drive.hasPositions ? routeFromPositions(drive) : []));
    const points = routes.flat();
    this.hasRoute = points.length > 0;
    this.bounds = boundsOf(points);
    for (const [side, drive] of this.drives.entries()) {
      setAttributes(this.paths[side], { d: pathOf(routes[side], routeInterval(drive), this.bounds) });
    }
  }

  /** Reads the map's size, which show then uses. */
  measure() {
    this.size = this.svg.getBoundingClientRect();
  }

  /** @param {(number | undefined)[]} times Each side's own time, if it has one. */
  show(times) {
    const ownTime = times[0] ?? beforeStart;
    const view = this.viewAt(ownTime);
    setAttributes(this.routeLayer, { transform: `${view.translateTo(this.bounds)} scale(${view.pixelsPerMetre})` });
    for (const [side, car] of this.cars.entries()) {
      car.show(times[side] ?? beforeStart, view);
    }
    for (const roadUser of this.roadUsers) {
      roadUser.show(ownTime, view);
    }
    this.showScale(view.pixelsPerMetre);
  }

  /**
   * Returns the view at a time. A close-up shows the whole route while its car has no position.
   * @param {number} t
   * @returns {MapView}
   */
  viewAt(t) {
    const { width, height } = this.size;
    const followed = this.isCloseUp ? this.drive.pose(t) : undefined;
    const middle = followed ?? this.bounds;
    const wantedScale = followed ? Math.min(width, height) / closeUpMetres : this.wholeRouteScale();
    const pixelsPerMetre = Math.max(wantedScale, fewestPixelsPerMetre);
    return {
      pixelsPerMetre,
      isCloseUp: followed !== undefined,
      translateTo: (place) => {
        const x = width / 2 + (place.x - middle.x) * pixelsPerMetre;
        const y = height / 2 - (place.y - middle.y) * pixelsPerMetre;
        return `translate(${x.toFixed(1)} ${y.toFixed(1)})`;
      },
    };
  }

  /** Returns the pixels to a metre at which every route fits. */
  wholeRouteScale() {
    const across = (this.size.width - 2 * marginPixels) / this.bounds.width;
    const down = (this.size.height - 2 * marginPixels) / this.bounds.height;
    return Math.min(across, down);
  }

  /**
   * Draws a bar in the bottom left corner, whose length in metres is 1, 2 or 5 times a power of ten.
   * @param {number} pixelsPerMetre
   */
  showScale(pixelsPerMetre) {
    const barY = this.size.height - 6;
    const legendY = this.size.height - 9;
    setAttributes(this.legend, { y: String(legendY) });
    if (!this.hasRoute) {
      setAttributes(this.scaleBar, { d: "" });
      setText(this.legend, "No positions were recorded.");
      return;
    }
    const powerOfTen = 10 ** Math.floor(Math.log10(scaleBarPixels / pixelsPerMetre));
    const multiple = [5, 2].find((candidate) => candidate * powerOfTen * pixelsPerMetre <= scaleBarPixels) ?? 1;
    const metres = powerOfTen * multiple;
    const pixels = metres * pixelsPerMetre;
    setAttributes(this.scaleBar, { d: `M2 ${barY}v4h${pixels.toFixed(1)}v-4` });
    setText(this.legend, `${Number(metres.toPrecision(1))} m`);
  }
}
