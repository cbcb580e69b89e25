// Recent events, and marking one.

import { action } from "./dialogs.js";
import { $, html, onChange } from "./dom.js";
import { call, live, watch } from "./link.js";

$("#mark").onsubmit = action(async () => {
  await call("mark", { text: $("#mark-text").value });
  $("#mark").reset();
});

const row = ({ t, kind, text }) =>
  html("li", {}, html("div", {}, html("small", {}, `${t.toFixed(1)} s · ${kind}`), text));

const showEvents = onChange(() =>
  $("#event-list").replaceChildren(...live.events.map(row).reverse()),
);

watch(() => showEvents(live.events.at(-1)?.number));
