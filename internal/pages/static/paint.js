// Copies a part of the page to a canvas, as it is laid out and styled, so that a clip needs no second drawing of the
// gauges or the map. It knows only what the replay's stage uses: boxes, text, videos and plain SVG.

/** @typedef {CanvasRenderingContext2D} Context Its transform takes the window's coordinates. */

/**
 * The outline that was last parsed for each SVG path. A route is long, and would be slow to parse for each frame.
 * @type {WeakMap<Element, {commands: string, outline: Path2D}>}
 */
const parsedPaths = new WeakMap();

/**
 * Paints an element and all inside it, except for what has the class "unrecorded".
 * @param {Context} context
 * @param {Element} element
 */
export function paint(context, element) {
  const style = getComputedStyle(element);
  const isInvisible = style.display === "none" || style.opacity === "0";
  if (isInvisible || element.matches(".unrecorded, title")) return;

  context.save();
  context.globalAlpha *= Number(style.opacity);
  context.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  paintItself(context, element, style);
  for (const child of element.childNodes) {
    if (child instanceof Element) paint(context, child);
    // The text of an SVG element has been painted with the element itself.
    if (child instanceof Text && element instanceof HTMLElement) paintText(context, child, style);
  }
  context.restore();
}

/**
 * Paints an element without its children.
 * @param {Context} context
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function paintItself(context, element, style) {
  if (element instanceof SVGGElement) return; // a group has nothing of its own
  if (element instanceof SVGTextElement) {
    paintSVGText(context, element, style);
  } else if (element instanceof SVGGeometryElement) {
    paintShape(context, element, style);
  } else if (element instanceof HTMLVideoElement) {
    paintVideo(context, element);
  } else {
    paintBox(context, element, style);
  }
}

/**
 * Paints a box's background and border. The top border may be thicker than the others, and of another colour.
 * @param {Context} context
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function paintBox(context, element, style) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const radius = Number.parseFloat(style.borderTopLeftRadius);
  const topBorder = Number.parseFloat(style.borderTopWidth);
  const sideBorder = Number.parseFloat(style.borderLeftWidth);

  const box = new Path2D();
  box.roundRect(x, y, width, height, radius);
  context.fillStyle = style.backgroundColor;
  context.fill(box);
  if (topBorder > 0 || style.overflow !== "visible") context.clip(box);

  if (sideBorder > 0) {
    context.strokeStyle = style.borderLeftColor;
    context.lineWidth = 2 * sideBorder; // the outer half is clipped away
    context.stroke(box);
  }
  if (topBorder > sideBorder) {
    context.fillStyle = style.borderTopColor;
    context.fillRect(x, y, width, topBorder);
  }
}

/**
 * Returns where the browser has put a piece of a text node: one rectangle for each line that it is on.
 * @param {Text} node
 * @param {number} start
 * @param {number} length
 */
function rectanglesOf(node, start, length) {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, start + length);
  return range.getClientRects();
}

/**
 * Paints each word where the browser has put it. A word that is broken across lines is painted letter by letter.
 * @param {Context} context
 * @param {Text} node
 * @param {CSSStyleDeclaration} style
 */
function paintText(context, node, style) {
  context.fillStyle = style.color;
  const ascent = context.measureText("").fontBoundingBoxAscent;
  for (const match of node.data.matchAll(/\S+/g)) {
    const word = match[0];
    const isBroken = rectanglesOf(node, match.index, word.length).length > 1;
    const pieces = isBroken ? [...word] : [word];
    let start = match.index;
    for (const piece of pieces) {
      const [rectangle] = rectanglesOf(node, start, piece.length);
      if (rectangle) context.fillText(piece, rectangle.x, rectangle.y + ascent, rectangle.width);
      start += piece.length;
    }
  }
}

/**
 * Paints a video's picture in the middle of its box, as large as fits.
 * @param {Context} context
 * @param {HTMLVideoElement} video
 */
function paintVideo(context, video) {
  if (video.readyState < video.HAVE_CURRENT_DATA) return;
  const box = video.getBoundingClientRect();
  const scale = Math.min(box.width / video.videoWidth, box.height / video.videoHeight);
  const width = video.videoWidth * scale;
  const height = video.videoHeight * scale;
  const x = box.x + (box.width - width) / 2;
  const y = box.y + (box.height - height) / 2;
  context.drawImage(video, x, y, width, height);
}

/**
 * Makes the context take an SVG element's own coordinates, and returns by how much those are enlarged.
 * @param {Context} context
 * @param {SVGGraphicsElement} element
 */
function applyTransformOf(context, element) {
  const { a, b, c, d, e, f } = element.getScreenCTM() ?? new DOMMatrix();
  context.transform(a, b, c, d, e, f);
  return Math.hypot(a, b);
}

/** @param {SVGGeometryElement} shape A circle, a rectangle or a path. */
function outlineOf(shape) {
  if (shape instanceof SVGCircleElement) {
    const outline = new Path2D();
    outline.arc(shape.cx.baseVal.value, shape.cy.baseVal.value, shape.r.baseVal.value, 0, 2 * Math.PI);
    return outline;
  }
  if (shape instanceof SVGRectElement) {
    const { x, y, width, height } = shape.getBBox();
    const outline = new Path2D();
    outline.roundRect(x, y, width, height, shape.rx.baseVal.value);
    return outline;
  }
  const commands = shape.getAttribute("d") ?? "";
  const parsed = parsedPaths.get(shape);
  if (parsed?.commands === commands) return parsed.outline;
  const outline = new Path2D(commands);
  parsedPaths.set(shape, { commands, outline });
  return outline;
}

/**
 * @param {Context} context
 * @param {SVGGeometryElement} shape
 * @param {CSSStyleDeclaration} style
 */
function paintShape(context, shape, style) {
  const outline = outlineOf(shape);
  const scale = applyTransformOf(context, shape);
  if (style.fill !== "none") {
    context.fillStyle = style.fill;
    context.fill(outline);
  }
  if (style.stroke !== "none") {
    const strokeWidth = Number.parseFloat(style.strokeWidth);
    context.lineWidth = style.vectorEffect === "non-scaling-stroke" ? strokeWidth / scale : strokeWidth;
    context.lineJoin = /** @type {CanvasLineJoin} */ (style.strokeLinejoin);
    context.strokeStyle = style.stroke;
    context.stroke(outline);
  }
}

/**
 * @param {Context} context
 * @param {SVGTextElement} text
 * @param {CSSStyleDeclaration} style
 */
function paintSVGText(context, text, style) {
  applyTransformOf(context, text);
  // SVG and the canvas have the same words for "start" and "end".
  const anchor = style.textAnchor === "middle" ? "center" : style.textAnchor;
  context.textAlign = /** @type {CanvasTextAlign} */ (anchor);
  context.fillStyle = style.fill;
  const x = Number(text.getAttribute("x"));
  const y = Number(text.getAttribute("y"));
  context.fillText(text.textContent ?? "", x, y);
}
