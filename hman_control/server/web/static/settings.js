// Mode, tempo and stiffness, for the next trial and for the one that runs.

import { action } from "./dialogs.js";
import { $, say, set } from "./dom.js";
import { call, watch } from "./link.js";
import { hindrance, planning } from "./situation.js";

const SLIDERS = {
  tempo: { key: "tempo", text: (value) => `${value.toFixed(2)} ×` },
  stiffness: { key: "stiffness_n_per_m", text: (value) => `${value.toFixed(0)} N/m` },
};

/** Controls that are being moved, or whose change is on its way, are not set from the status. */
let moving = false;
let sending = 0;

$("#settings").oninput = ({ target }) => {
  moving = true;
  if (target.id in SLIDERS)
    say($(`#${target.id}-value`), SLIDERS[target.id].text(target.valueAsNumber));
};
// A slider that is let go where it began reports no change.
$("#settings").onpointerup = () => setTimeout(() => (moving = false));
$("#settings").onchange = action(async ({ target }) => {
  const slider = SLIDERS[target.id];
  const settings = slider ? { [slider.key]: target.valueAsNumber } : { mode: target.value };
  moving = false;
  sending++;
  try {
    await call("set", { settings });
  } finally {
    sending--;
  }
});

function limits({ robot, trial }) {
  if (!robot.may_power) return "not allowed at start-up";
  if (trial?.kind !== "trace") return "";
  const {
    slowed_percent: slowed,
    applied_stiffness_n_per_m: stable,
    stiffness_n_per_m: asked,
  } = trial.settings;
  const parts = [
    slowed >= 0.5 && `slowed ${slowed.toFixed(0)}%`,
    stable < asked && `at ${stable.toFixed(0)} N/m`,
  ];
  return parts.filter(Boolean).join(", ");
}

watch((status) => {
  set($("#settings"), { disabled: Boolean(hindrance(status)) || planning(status) });
  say($("#limited"), limits(status));
  if (moving || sending) return;
  const settings = status.trial?.kind === "trace" ? status.trial.settings : status.settings;
  set($(`input[name=mode][value=${settings.mode}]`), { checked: true });
  for (const [id, { key, text }] of Object.entries(SLIDERS)) {
    set($(`#${id}`), { value: String(settings[key]) });
    say($(`#${id}-value`), text(settings[key]));
  }
});
