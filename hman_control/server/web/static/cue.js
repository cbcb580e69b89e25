// The words and numbers over the curve: instructions, countdowns and rests.

import { $, say, set } from "./dom.js";
import { online } from "./link.js";
import { countdown, progress } from "./situation.js";

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

const WHILE = {
  recording: "Trace the curve at your own pace.",
  approaching: "The robot is moving to the curve.",
  tracing: "Move with the robot.",
  paused: "Paused.",
  stopping: "Slowing down.",
};

/** Return what to tell the participant. It never names a visit's condition. */
export function instructions(status) {
  const { visit, notice, upcoming, state } = status;
  if (notice) return notice.text;
  if (visit?.state === "done") return "That is all. Thank you.";
  if (visit?.state === "resting") return visit.instructions || "Rest.";
  if (visit?.instructions && state !== "paused") return visit.instructions;
  if (countdown(status)) return "Get ready.";
  if (upcoming)
    return upcoming.kind === "record" ? "Take the handle to the ring." : "Hold the handle.";
  if (state === "tracing" && status.trial?.settings.mode === "free") return WHILE.recording;
  return WHILE[state] ?? "";
}

export function showCue(status, text) {
  const { visit, notice } = status;
  const rest = visit?.state === "resting" ? visit.seconds_left : notice?.remaining_s;
  const seconds = countdown(status)?.seconds;
  const count =
    seconds != null ? String(Math.ceil(seconds)) : rest != null ? clock(Math.ceil(rest)) : "";
  const shown = online() && !status.fault;
  say($("#cue"), shown ? text : "");
  say($("#count"), shown ? count : "");
  set($("#stage").dataset, { resting: String(rest != null) });
  set($("#progress"), { hidden: !status.trial?.settings.laps, value: progress(status) });
}
