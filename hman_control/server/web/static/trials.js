// Browsing trials and visits, and opening their reports.

import { action } from "./dialogs.js";
import { $, html, onChange } from "./dom.js";
import { library, refreshLibrary } from "./library.js";
import { address, changed, watch } from "./link.js";
import { mayBePowered } from "./situation.js";

const MOST_ROWS = 200;

function details({ kind, curve, participant, started, outcome }) {
  if (!kind) return "a whole visit";
  const when = new Date(started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [participant, `${kind} of ${curve}`, outcome, when].filter(Boolean).join(" · ");
}

function row(entry, linked) {
  const { name, notes = "" } = entry;
  const link = { href: address("/report", { name }), target: "_blank", rel: "noopener noreferrer" };
  return html(
    "li",
    {},
    html(
      "div",
      {},
      html("strong", {}, name === "." ? "This visit" : name),
      html("small", {}, details(entry)),
      html("small", {}, notes),
    ),
    // A report's tab has no stop keys, so none opens while the motors are on.
    html(
      "a",
      linked ? { ...link, "aria-label": `Report on ${name}` } : { "aria-disabled": "true" },
      "Report",
    ),
  );
}

const showRows = onChange(({ entries, more, linked }) => {
  const rest = more > 0 ? [html("li", {}, `${more} more: use the filter.`)] : [];
  $("#trial-list").replaceChildren(...entries.map((entry) => row(entry, linked)), ...rest);
});

$("#filter").oninput = changed;
for (const panel of ["trials", "protocol"]) {
  $(`input[name=panel][value=${panel}]`).onchange = action(refreshLibrary);
}

watch(() => {
  if ($("#trials").hidden) return;
  const words = $("#filter").value.toLowerCase().split(/\s+/);
  const entries = [...library.visits, ...library.trials].filter((entry) => {
    const text = Object.values(entry).join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  showRows({
    entries: entries.slice(0, MOST_ROWS),
    more: entries.length - MOST_ROWS,
    linked: !mayBePowered(),
  });
});
