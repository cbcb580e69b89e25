// On the simulator, the mouse, pen or finger is the hand on the handle.

import { $, set } from "./dom.js";
import { live, point, watch } from "./link.js";
import { underWay } from "./situation.js";

/** Dragging always moves the handle. While `follow` lasts, a mouse needs no button held. */
export class Hand {
  #pressed = null;
  #following = false;
  #ordering = false;

  constructor(stage) {
    const element = $("#stage");
    const steer = (event) => {
      const walls = live.status.robot.walls_m;
      point(
        stage
          .placeOf(event)
          .map((part, axis) => Math.max(-walls[axis], Math.min(part, walls[axis]))),
      );
    };
    element.onpointerdown = (event) => {
      if (!live.status?.robot.simulated || event.button !== 0 || event.target.closest("button"))
        return;
      // A pen takes over from a palm that came down first, but a palm never takes over.
      if (this.#pressed !== null && event.pointerType !== "pen") return;
      this.#pressed = event.pointerId;
      element.setPointerCapture(event.pointerId);
      steer(event);
    };
    element.onpointermove = (event) => {
      const drawing =
        this.#following && this.#pressed === null && live.sample?.state === "recording";
      if (drawing || event.pointerId === this.#pressed) steer(event);
    };
    element.onlostpointercapture = (event) => {
      if (event.pointerId !== this.#pressed) return;
      this.#pressed = null;
      if (!this.#following) point(null);
    };
    watch((status) => {
      set(element.dataset, { hand: String(status.robot.simulated) });
      if (this.#following && !this.#ordering && !underWay(status)) {
        this.#following = false;
        if (this.#pressed === null) point(null);
      }
    });
  }

  get following() {
    return this.#following;
  }

  /** Take the handle to the curve's start, and follow the mouse through the trial `begin` starts. */
  async follow(begin) {
    this.#following = this.#ordering = true;
    point(live.curve.points[0]);
    try {
      await begin();
    } finally {
      this.#ordering = false;
    }
  }
}
