// Copies a part of the page to a canvas, as it is laid out and styled, so that a
// clip needs no second drawing of the gauges or the map. It knows only what the
// replay's stage uses: boxes, text, videos and plain SVG.

/** @typedef {CanvasRenderingContext2D} Pen Its transform takes the window's coordinates. */

/** @type {WeakMap<Element, {d: string, path: Path2D}>} A route is long, and slow to parse for each frame. */
const outlines = new WeakMap();

/**
 * Paints an element and all inside it, but for what has the class "unrecorded".
 * @param {Pen} pen
 * @param {Element} element
 */
export function paint(pen, element) {
  const style = getComputedStyle(element);
  if (style.display === "none" || style.opacity === "0" || element.matches(".unrecorded, title")) return;
  pen.save();
  pen.globalAlpha *= Number(style.opacity);
  pen.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  if (element instanceof SVGTextElement) paintLabel(pen, element, style);
  else if (element instanceof SVGGeometryElement) paintShape(pen, element, style);
  else if (element instanceof HTMLVideoElement) paintVideo(pen, element);
  else if (!(element instanceof SVGGElement)) paintBox(pen, element, style);
  for (const child of element.childNodes) {
    if (child instanceof Element) paint(pen, child);
    else if (child instanceof Text && element instanceof HTMLElement) paintText(pen, child, style);
  }
  pen.restore();
}

/**
 * @param {Pen} pen
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function paintBox(pen, element, style) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const [radius, top, side] = [style.borderTopLeftRadius, style.borderTopWidth, style.borderLeftWidth].map(Number.parseFloat);
  const box = new Path2D();
  box.roundRect(x, y, width, height, radius);
  pen.fillStyle = style.backgroundColor;
  pen.fill(box);
  if (top > 0 || style.overflow !== "visible") pen.clip(box);
  if (side > 0) Object.assign(pen, { strokeStyle: style.borderLeftColor, lineWidth: 2 * side }).stroke(box);
  if (top > side) Object.assign(pen, { fillStyle: style.borderTopColor }).fillRect(x, y, width, top);
}

/**
 * Asks the browser where it put each word, or each letter of one that it broke.
 * @param {Pen} pen
 * @param {Text} node
 * @param {CSSStyleDeclaration} style
 */
function paintText(pen, node, style) {
  const range = new Range();
  const rectsOf = (/** @type {string} */ text, /** @type {number} */ at) => {
    range.setStart(node, at);
    range.setEnd(node, at + text.length);
    return range.getClientRects();
  };
  pen.fillStyle = style.color;
  const ascent = pen.measureText("").fontBoundingBoxAscent;
  for (const word of node.data.matchAll(/\S+/g)) {
    for (const part of word[0].matchAll(rectsOf(word[0], word.index).length > 1 ? /./gu : /.+/g)) {
      const [rect] = rectsOf(part[0], word.index + part.index);
      if (rect) pen.fillText(part[0], rect.x, rect.y + ascent, rect.width);
    }
  }
}

/**
 * @param {Pen} pen
 * @param {HTMLVideoElement} video
 */
function paintVideo(pen, video) {
  if (video.readyState < video.HAVE_CURRENT_DATA) return;
  const box = video.getBoundingClientRect();
  const scale = Math.min(box.width / video.videoWidth, box.height / video.videoHeight);
  const [width, height] = [video.videoWidth * scale, video.videoHeight * scale];
  pen.drawImage(video, box.x + (box.width - width) / 2, box.y + (box.height - height) / 2, width, height);
}

/** @param {SVGGeometryElement} shape */
function outline(shape) {
  const path = new Path2D();
  if (shape instanceof SVGCircleElement) {
    path.arc(shape.cx.baseVal.value, shape.cy.baseVal.value, shape.r.baseVal.value, 0, 2 * Math.PI);
  } else if (shape instanceof SVGRectElement) {
    const { x, y, width, height } = shape.getBBox();
    path.roundRect(x, y, width, height, shape.rx.baseVal.value);
  } else {
    const [d, known] = [shape.getAttribute("d") ?? "", outlines.get(shape)];
    if (known?.d === d) return known.path;
    path.addPath(new Path2D(d));
    outlines.set(shape, { d, path });
  }
  return path;
}

/**
 * @param {Pen} pen
 * @param {SVGGeometryElement} shape
 * @param {CSSStyleDeclaration} style
 */
function paintShape(pen, shape, style) {
  const { a, b, c, d, e, f } = shape.getScreenCTM() ?? new DOMMatrix();
  const path = outline(shape);
  const stretch = style.vectorEffect === "non-scaling-stroke" ? Math.hypot(a, b) : 1;
  pen.transform(a, b, c, d, e, f);
  if (style.fill !== "none") Object.assign(pen, { fillStyle: style.fill }).fill(path);
  if (style.stroke === "none") return;
  const lineWidth = Number.parseFloat(style.strokeWidth) / stretch;
  Object.assign(pen, { strokeStyle: style.stroke, lineWidth, lineJoin: style.strokeLinejoin }).stroke(path);
}

/**
 * @param {Pen} pen
 * @param {SVGTextElement} label
 * @param {CSSStyleDeclaration} style
 */
function paintLabel(pen, label, style) {
  const { a, b, c, d, e, f } = label.getScreenCTM() ?? new DOMMatrix();
  const [x, y] = ["x", "y"].map((name) => Number(label.getAttribute(name)));
  pen.transform(a, b, c, d, e, f);
  Object.assign(pen, { fillStyle: style.fill, textAlign: style.textAnchor === "middle" ? "center" : style.textAnchor });
  pen.fillText(label.textContent ?? "", x, y);
}
