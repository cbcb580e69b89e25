// Picking, uploading and placing a curve.

import { action } from "./dialogs.js";
import { $, choice, html, set, svg } from "./dom.js";
import { chooseFile } from "./library.js";
import { ask, call, live, watch } from "./link.js";
import { hindrance, underWay } from "./situation.js";
import { outline } from "./stage.js";

const FIRST = "ellipse";

const number = (value, label) =>
  html("input", { type: "number", step: "any", value, "aria-label": label });
const placing = {
  scale: number(1, "Scale"),
  turn: number(0, "Rotation in degrees"),
  right: number(0, "Millimetres to the right"),
  away: number(0, "Millimetres away"),
  reverse: html("input", { type: "checkbox" }),
};
let shapes = null;
let loaded = null;
let loading = 0;

export async function loadCurve(name, placement = {}) {
  loading++;
  try {
    await call("load_curve", { name, ...placement });
    loaded = name;
  } finally {
    loading--;
  }
}

/** Load a first curve for whoever has chosen none. */
export async function requireCurve() {
  if (!live.curve) await loadCurve(FIRST);
}

const loadPlaced = (name) =>
  loadCurve(name, {
    scale: Number(placing.scale.value),
    rotate_deg: Number(placing.turn.value),
    move_m: [placing.right.value / 1000, placing.away.value / 1000],
    reverse: placing.reverse.checked,
  });

$("#shapes").onchange = action((event) => loadCurve(event.target.value));
$("#more-curves").onclick = action(() =>
  chooseFile("curve", "Choose and place a curve", loadPlaced, {
    first: Object.keys(shapes).map((name) => ({ name })),
    ticked: loaded ?? live.status.curve,
    more: [
      html("label", { class: "field" }, "Scale", placing.scale),
      html("label", { class: "field" }, "Turn", placing.turn, "° anticlockwise"),
      html("div", { class: "field" }, "Move", placing.right, "mm right", placing.away, "mm away"),
      html("label", {}, placing.reverse, " Reverse the direction"),
    ],
  }),
);

async function showShapes() {
  shapes = {};
  shapes = await ask("/shapes");
  const tiles = Object.entries(shapes).map(([name, points]) => {
    const picture = svg(
      "svg",
      { viewBox: "-135 -135 270 270" },
      svg("path", { d: outline(points) }),
    );
    return choice("radio", "curve", name, picture, html("span", {}, name));
  });
  $("#shapes").append(...tiles);
}

/** Show a newcomer a curve at once, without keeping control from a script or another page. */
async function welcome() {
  await requireCurve();
  if (!loading && !underWay(live.status)) await call("release_control");
}

watch((status) => {
  const offered = status.takes_orders && !status.visit;
  set($("#curves"), { hidden: !offered, disabled: Boolean(hindrance(status)) || underWay(status) });
  if (offered && !shapes) {
    action(showShapes)();
    if (!status.curve && !status.controller) welcome().catch(() => {});
  }
  if (loading) return;
  for (const input of $("#shapes").querySelectorAll("input")) {
    set(input, { checked: input.value === status.curve });
  }
});
