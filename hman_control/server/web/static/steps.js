// Record, train, trace: the three steps, and which of them comes next.

import { loadCurve, requireCurve } from "./curves.js";
import { action, callPowered, dialog } from "./dialogs.js";
import { $, choice, chosen, html, say, set } from "./dom.js";
import { showSpeeds } from "./fit.js";
import { chooseFile, library, listOf, refreshLibrary } from "./library.js";
import { call, live, watch } from "./link.js";
import { settled } from "./settings.js";
import { countdown, hindrance, underWay } from "./situation.js";

const COUNTDOWN_S = 3;

/** The newest recording that this page has seen end, and the one last trained on. */
let recording = null;
let learned = null;
/** The model and the trial whose speeds are charted. */
let charted = null;

addEventListener("pagehide", () =>
  sessionStorage.setItem("steps", JSON.stringify({ recording, charted })),
);

/** Take up where this tab was before a reload, as far as the server is still there too. */
function recall(status) {
  const before = JSON.parse(sessionStorage.getItem("steps")) ?? {};
  if (status.last_trial) recording ??= before.recording ?? null;
  if (status.model) learned = recording;
  if (status.model && before.charted?.[0] === status.model.name) chart(...before.charted);
}

function chart(model, trial) {
  charted = [model, trial];
  showSpeeds(model, trial);
}

function nextStep(status) {
  if (recording && recording !== learned) return "train";
  return status.model ? "trace" : "record";
}

const trialOf = (step) => ({
  laps: $(`#${step}-laps`).valueAsNumber,
  participant: $("#participant").value,
  hand: chosen("hand"),
  notes: $("#notes").value,
  countdown_s: COUNTDOWN_S,
});

async function record() {
  await requireCurve();
  await call("record", trialOf("record"));
}

async function train(traces, method) {
  const first = !live.status.model;
  try {
    const { name } = await call("train", { traces, method });
    chart(name, traces[0]);
  } finally {
    learned = recording;
  }
  // What a newcomer should see is their style on a curve that they never drew.
  if (first && live.status.robot.simulated && !underWay(live.status)) {
    await loadCurve(live.status.curve === "eight" ? "ellipse" : "eight");
  }
}

async function trainOnChosen() {
  await refreshLibrary();
  const list = html("div", { class: "list", "data-empty": "Nothing has been recorded yet." });
  const recordings = library.trials.filter(({ kind }) => kind === "record");
  list.append(...listOf("checkbox", "trace", recordings, [recording]));
  const paper = choice("checkbox", "method", "paper", " Use the published method instead");
  if (!(await dialog("Train on which recordings?", "Train", list, paper))) return;
  const traces = [...list.querySelectorAll(":checked")].map((box) => box.value);
  if (!traces.length) throw new Error("choose at least one recording");
  await train(traces, paper.firstChild.checked ? "paper" : "style");
}

async function loadModel(name) {
  await call("load_model", { name });
  learned = recording;
}

/** Return the one sentence that tells whoever sits at the console what to do now. */
export function guidance(status, hand) {
  if (!status.takes_orders || status.visit || status.notice || hindrance(status)) return "";
  const { simulated } = status.robot;
  if (hand.following && countdown(status)) return "Put your pointer on the blue dot.";
  if (hand.following && status.trial) return "Follow the curve, at your own pace.";
  if (simulated && status.state === "recording") return "A simulated person is drawing.";
  if (simulated && status.state === "tracing") {
    const { mode, profile } = status.trial?.settings ?? {};
    const learned = mode === "lead" && profile === "learned";
    return learned ? "Tracing in the learned style. Drag the dot to join in." : "Drag the dot.";
  }
  if (status.busy.includes("training")) return "Learning the style…";
  if (underWay(status)) return "";
  return {
    record: simulated
      ? "Press Draw, then follow the curve with your pointer."
      : "Pick a curve, and press Record.",
    train: "Recorded. Now press Train.",
    trace: "Pick any curve, and press Trace.",
  }[nextStep(status)];
}

export function setUpSteps(hand) {
  $("#step-record").onsubmit = action(async () => {
    await requireCurve();
    await (live.status.robot.simulated ? hand.follow(record) : record());
  });
  $("#record-simulated").onclick = action(record);
  $("#step-train").onsubmit = action(() => train([recording], "style"));
  $("#more-training").onclick = action(trainOnChosen);
  $("#more-models").onclick = action(() => chooseFile("model", "Load a model", loadModel));
  $("#step-trace").onsubmit = action(async () => {
    await settled();
    await callPowered("trace", trialOf("trace"));
  });
}

let greeted = false;

watch((status) => {
  const { robot, last_trial: last, busy } = status;
  if (last?.kind === "record") recording = last.name;
  if (!greeted) {
    greeted = true;
    recall(status);
    $("#labels").open = !robot.simulated;
  }
  const blocked = Boolean(hindrance(status) || status.fault) || underWay(status) || busy.length > 0;
  const possible = {
    record: true,
    train: Boolean(recording),
    trace: (status.model || status.settings.lap_s) && robot.may_power,
  };
  const active = status.trial?.kind ?? countdown(status)?.kind ?? nextStep(status);
  for (const step in possible) {
    set($(`#${step}`), { disabled: blocked || !possible[step] });
    $(`#${step}`).classList.toggle("primary", step === active);
    $(`#step-${step}`).classList.toggle("next", step === active);
  }
  for (const id of ["#more-training", "#more-models", "#record-simulated"])
    set($(id), { disabled: blocked });
  // Once a pointer has held the handle, the simulated person has left for good.
  set($("#record-simulated"), {
    hidden: !robot.simulated || status.pointed || Boolean(status.model),
  });
  say($("#record"), robot.simulated ? "Draw" : "Record");
  say($("#record-title"), robot.simulated ? "Draw a few laps" : "Record the person");
  say($("#train"), busy.includes("training") ? "Training…" : "Train");
});
