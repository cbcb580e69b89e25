// Where the handle has been. Each frame changes one short line, so little is painted anew.

import { svg } from "./dom.js";

const SEGMENTS = { coloured: 300, plain: 60 };
const LONGEST_GAP_S = 0.25;
/** The speed in m/s at which the colours end. The legend in console.css has the same stops. */
const FASTEST = 0.4;
const VIRIDIS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];

function colourOf(speed) {
  const place = Math.min(speed / FASTEST, 0.999) * (VIRIDIS.length - 1);
  const [from, to] = VIRIDIS.slice(Math.floor(place));
  return `rgb(${from.map((part, index) => Math.round(part + (to[index] - part) * (place % 1)))})`;
}

export class Trail {
  element = svg("g", { class: "trail" });
  #coloured;
  #last = null;

  constructor(coloured) {
    this.#coloured = coloured;
  }

  clear() {
    this.element.replaceChildren();
    this.#last = null;
  }

  extend([x, y], speed, t) {
    const last = this.#last;
    this.#last = { x, y, t };
    if (!last || Math.abs(t - last.t) > LONGEST_GAP_S) return;
    const line = svg("line", { x1: last.x, y1: last.y, x2: x, y2: y });
    if (this.#coloured) line.setAttribute("stroke", colourOf(speed));
    this.element.append(line);
    if (this.element.childElementCount > SEGMENTS[this.#coloured ? "coloured" : "plain"]) {
      this.element.firstChild.remove();
    }
  }
}
