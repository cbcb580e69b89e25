// Opening a protocol, and steering its visit.

import { action, centred, dialog, proceed } from "./dialogs.js";
import { $, chosen, html, onChange, say, set } from "./dom.js";
import { library, listOf, upload } from "./library.js";
import { call, live, watch } from "./link.js";
import { hindrance, underWay } from "./situation.js";

const DOING = {
  working: "Working…",
  resting: "Resting",
  waiting: "The participant is ready: go on",
  countdown: "Starting…",
  running: "Running",
  halted: "Reset first",
  done: "The visit is complete",
};

const listProtocols = (ticked) =>
  $("#protocols").replaceChildren(...listOf("radio", "protocol", library.protocols, [ticked]));

$("#upload-protocol").onclick = () => upload("protocol", listProtocols);

$("#open-visit").onsubmit = action(async () => {
  const { robot } = live.status;
  const limit = (id) => ($(id).value ? $(id).valueAsNumber : null);
  if (!chosen("protocol")) throw new Error("choose a protocol, or upload one");
  await call("open_protocol", {
    name: chosen("protocol"),
    participant: {
      code: $("#visit-code").value.trim(),
      hand: chosen("visit-hand") ?? null,
      force_n: limit("#visit-force"),
      speed_m_per_s: limit("#visit-speed"),
    },
    advance: $("#each-trial").checked ? "trial" : "block",
    centred: !robot.simulated && robot.origin === "handle" && (await centred()),
  });
});

async function amend(command, title, accept, extra, keysOf) {
  const reason = html("input", { type: "text", maxlength: 500, autofocus: "" });
  const field = html("label", { class: "field" }, "Reason", reason);
  if (await dialog(title, accept, field, extra))
    await call(command, { reason: reason.value, ...keysOf() });
}

$("#redo").onclick = action(() => {
  const trial = html("input", { type: "number", min: 1, placeholder: "last" });
  const field = html("label", { class: "field" }, "Trial", trial);
  const keys = () => ({ trial: trial.value ? trial.valueAsNumber : null });
  return amend("redo", "Reject a trial, and do it again", "Redo", field, keys);
});
$("#skip").onclick = action(() => {
  const whole = html("input", { type: "checkbox" });
  const field = html("label", {}, whole, " And the rest of its block");
  return amend("skip", "Skip the next step", "Skip", field, () => ({ whole_block: whole.checked }));
});
$("#proceed").onclick = action(proceed);
$("#hold").onclick = action(() => call("hold"));
$("#close-visit").onclick = action(() => call("close_protocol"));

function heading({ trial, trials, block, condition, activity, hands_off: handsOff, attempt }) {
  if (!trial) return block ? `${block}: ${activity}` : "";
  const parts = [
    `${block} ${condition}`.trim(),
    handsOff && "hands off",
    attempt > 1 && `attempt ${attempt}`,
  ];
  return `Trial ${trial} of ${trials}: ${parts.filter(Boolean).join(", ")}`;
}

const relist = onChange(() => listProtocols(chosen("protocol") ?? library.protocols[0]?.name));

watch((status) => {
  const { visit } = status;
  const hindered = Boolean(hindrance(status));
  relist(library.protocols);
  set($("#open-visit"), { hidden: Boolean(visit) });
  set($("#open"), { disabled: hindered || underWay(status) || Boolean(status.fault) });
  set($("#visit"), { hidden: !visit, disabled: hindered });
  if (!visit) return;
  const { state } = visit;
  const between = !["working", "running"].includes(state);
  say($("#visit-name"), visit.protocol);
  say($("#visit-step"), heading(visit));
  say($("#visit-message"), visit.message);
  say($("#proceed"), DOING[state]);
  if (visit.trial || state === "done") {
    set($("#visit-progress"), { value: state === "done" ? 1 : (visit.trial - 1) / visit.trials });
  }
  set($("#proceed"), { disabled: state !== "waiting" });
  set($("#hold"), { disabled: visit.paused || ["waiting", "done"].includes(state) });
  set($("#redo"), { disabled: !between });
  set($("#skip"), { disabled: !between || state === "done" });
  set($("#close-visit"), { disabled: !between });
});
