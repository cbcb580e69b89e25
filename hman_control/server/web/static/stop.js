// Stopping: the button, Space and Escape, and saying truthfully what became of the motors.

import { $, say, sentence, set } from "./dom.js";
import { ask, call, changed, live, online, stale } from "./link.js";
import { mayBePowered } from "./situation.js";

const OVERDUE_MS = 1500;
const HARDWARE = "Use the hardware stop.";
const UNSURE = ["danger", "The motors may still be powered", HARDWARE];

/** The stop that has not been confirmed: when it was asked for, and whether it has failed. */
let asked = null;

export async function stop() {
  const own = { at: asked?.at ?? performance.now(), failed: false };
  asked = own;
  // Either way may be blocked, by a lost socket or by slow downloads, so it takes both.
  const [answer, backup] = [call("stop"), ask("/stop", {}, "")];
  backup.catch(() => {});
  showAlarm();
  const result = await answer.catch(() => backup).catch(() => null);
  if (asked === own) asked = result?.motors_released ? null : { ...own, failed: true };
  changed();
}

/** Return the alarm's level, title and detail, or null if all is well. */
function alarm() {
  const { status, closed } = live;
  const last = status?.last_trial;
  const unreleased = last && !last.motors_released;
  if (closed) {
    if (unreleased) return UNSURE;
    if (!status || status.trial) return ["notice", "hman has ended", "See its terminal."];
    if (status.fault) return ["stopped", "Stopped", `${sentence(status.fault)}. hman has ended.`];
    return ["notice", "Finished", "hman has ended. You can close this page."];
  }
  if (asked?.failed && online() && status.fault && !status.trial && !unreleased) asked = null;
  if (asked?.failed || performance.now() - asked?.at > OVERDUE_MS) {
    return ["danger", "The stop is not confirmed", HARDWARE];
  }
  if (asked) return ["notice", "Stopping…", ""];
  if (!status) return ["notice", "Connecting…", ""];
  if (!online()) return ["danger", "No connection to hman", "Trying again. Nothing here is live."];
  if (status.fault) {
    if (status.trial) return ["notice", "Stopping…", sentence(status.fault)];
    return unreleased ? UNSURE : ["stopped", "Stopped", `Motors off: ${status.fault}.`];
  }
  return stale() ? ["danger", "No live data", "The handle may be somewhere else."] : null;
}

/** Bring the alarm up to date. It is called for every frame, as silence raises no event. */
export function showAlarm() {
  const [level, title, detail] = alarm() ?? ["", "", ""];
  set($("#alarm"), { hidden: !level, className: level });
  say($("#alarm-title"), title);
  say($("#alarm-detail"), detail);
  set($("#unfocused"), { hidden: document.hasFocus() || !online() || !mayBePowered() });
}

function onKey(event) {
  const space = event.key === " " || event.code === "Space";
  const typing = event.target.matches?.("textarea, input[type=text], input[type=search]");
  if (event.key === "Escape" || (space && !(typing && !mayBePowered()))) {
    // Space must not also press the button that has the focus, which might start the robot.
    if (space) event.preventDefault();
    if (event.type === "keydown" && !event.repeat) stop();
  } else if (event.type === "keydown" && event.key === "Enter") {
    if (event.target.matches?.("[type=checkbox], [type=radio]")) {
      event.preventDefault();
      event.target.click();
    }
  }
}

/** Make a button stop the robot as soon as it is pressed, not when it is let go. */
export function stopsRobot(button) {
  button.addEventListener("pointerdown", stop);
  button.addEventListener("click", (event) => event.detail === 0 && stop());
  return button;
}

let leavingByButton = false;

export function toggleFullScreen() {
  leavingByButton = Boolean(document.fullscreenElement);
  if (leavingByButton) document.exitFullscreen();
  else document.documentElement.requestFullscreen();
}

addEventListener("keydown", onKey, true);
addEventListener("keyup", onKey, true);
// In full screen the browser keeps Escape for itself, and this is all that the page learns of it.
addEventListener("fullscreenchange", () => document.fullscreenElement || leavingByButton || stop());
stopsRobot($("#stop"));
