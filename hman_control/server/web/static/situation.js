// What is going on, worked out once for both views.

import { live, online } from "./link.js";

/** Return the kind of trial and the seconds before it starts, during a countdown. */
export function countdown({ upcoming, visit }) {
  if (upcoming?.starts_in_s != null) return { kind: upcoming.kind, seconds: upcoming.starts_in_s };
  if (visit?.state === "countdown") return { kind: visit.activity, seconds: visit.seconds_left };
  return null;
}

export const planning = (status) => status.busy.includes("planning");

export const underWay = (status) => Boolean(status.trial || countdown(status) || planning(status));

/** Tell whether the motors are on, are about to be, or cannot be known to be off. */
export function mayBePowered() {
  const { status } = live;
  if (!status || !online()) return true;
  if (status.trial) return status.trial.kind !== "record";
  return underWay(status) && countdown(status)?.kind !== "record";
}

/** Return why this page cannot give orders now, or "" if it can. */
export function hindrance(status) {
  if (!online()) return "Not connected.";
  if (status.controller && !status.in_control) return `Watching: ${status.controller} has control.`;
  return "";
}

/** Return how far the running trial has come, from 0 to 1, if it is counted in laps. */
export function progress({ trial }) {
  const laps = trial?.settings.laps;
  return laps && live.sample?.state !== "idle" ? Math.min(live.sample?.laps / laps, 1) || 0 : 0;
}
