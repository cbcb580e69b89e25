// The data folder's files: listing, choosing and uploading them.

import { action, dialog } from "./dialogs.js";
import { choice, html, onChange, set } from "./dom.js";
import { ask, changed, live, watch } from "./link.js";
import { mayBePowered } from "./situation.js";

const ACCEPTED = { curve: ".svg,.csv,.tsv,.txt", model: ".json", protocol: ".toml" };

export const library = { trials: [], visits: [], models: [], protocols: [], curves: [] };

export async function refreshLibrary() {
  Object.assign(library, await ask("/library"));
  changed();
}

/** Let the operator pick a file of theirs, and call `use` with the name that it is stored under. */
export function upload(kind, use) {
  const input = html("input", { type: "file", accept: ACCEPTED[kind] });
  input.onchange = action(async () => {
    const [file] = input.files;
    const name = await ask("/upload", { kind, name: file.name }, file);
    await refreshLibrary();
    await use(name);
  });
  input.click();
}

export function listOf(type, group, entries, ticked = []) {
  const labels = entries.map(({ name }) => choice(type, group, name, name));
  for (const { firstChild: input } of labels) input.checked = ticked.includes(input.value);
  return labels;
}

/** Offer the folder's files of a kind, and an upload, and call `use` with the one that is chosen. */
export async function chooseFile(kind, title, use, { first = [], ticked, more = [] } = {}) {
  await refreshLibrary();
  const entries = [...first, ...library[`${kind}s`]];
  const list = html("div", { class: "list", "data-empty": `The data folder has no ${kind} yet.` });
  list.append(...listOf("radio", "file", entries, [ticked]));
  const button = html("button", { class: "upload" }, `Upload a ${kind}…`);
  button.onclick = () => {
    button.closest("dialog").close();
    upload(kind, use);
  };
  const accepted = await dialog(title, "Load", list, button, ...more);
  const name = list.querySelector(":checked")?.value;
  if (accepted && name) await use(name);
}

const reload = onChange(() => live.status.has_files && refreshLibrary().catch(() => {}));

watch((status) => {
  reload([status.last_trial, status.model?.name, status.visit?.protocol]);
  // While the system's file chooser is open, no key reaches the page.
  for (const button of document.querySelectorAll(".upload"))
    set(button, { disabled: mayBePowered() });
});
