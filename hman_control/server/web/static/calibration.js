// True size: how many pixels make a millimetre on this screen.

import { dialog } from "./dialogs.js";
import { html } from "./dom.js";

/** ISO/IEC 7810 ID-1, the size of a bank card. */
const CARD_MM = [85.6, 53.98];
const NOMINAL = 96 / 25.4;
const KEPT_S = 400 * 24 * 3600;

// A cookie, unlike local storage, is still there when the next start-up takes another port.
// It holds device pixels, which the browser's zoom does not change.
const cookie = () => `hman-scale-${[screen.width, screen.height].sort().join("x")}=`;

/** Return CSS pixels to a millimetre, or null if this screen has not been calibrated. */
export function trueScale() {
  const stored = document.cookie.split("; ").find((each) => each.startsWith(cookie()));
  const scale = Number(stored?.slice(cookie().length)) / devicePixelRatio;
  return scale > 0.2 && scale < 50 ? scale : null;
}

export async function calibrate() {
  const card = html("div", { class: "bank-card" }, `${CARD_MM[0]} mm`);
  const limits = { min: 0.8, max: 9, step: 0.005, value: trueScale() ?? NOMINAL };
  const slider = html("input", { type: "range", "aria-label": "Size of the card", ...limits });
  slider.oninput = () => {
    [card.style.width, card.style.height] = CARD_MM.map((mm) => `${mm * slider.value}px`);
  };
  slider.oninput();
  const text = "Hold a bank card or a ruler to the screen, and slide until the widths match.";
  const room = html("div", { class: "card-room" }, card);
  if (await dialog("Show curves at true size", "Save", html("p", {}, text), slider, room)) {
    const pixels = slider.value * devicePixelRatio;
    document.cookie = `${cookie()}${pixels}; max-age=${KEPT_S}; path=/; samesite=strict`;
  }
}
