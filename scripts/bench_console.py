"""Time the page in Chromium: frames a second, sample to drawn frame, and the loop's missed ticks.

    python3 scripts/run.py bench bench_console [--seconds 30] [--picture docs/images/console.png]

The console and the participant's view are both open while the simulated robot traces at 100 Hz.
A frame's latency runs from the servo's reading of the position to the end of the browser's
rendering of that frame on the page's thread. The compositor and the display add their own.
It exits with 1 if a target is missed.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

from scripts.harness.browser import CHROMIUM, launch, order
from scripts.harness.processes import served

LEAST_FPS, LONGEST_MEDIAN_MS = 59.0, 20.0
"""A display of "60 Hz" may run at 59.94."""

# A message posted while a frame is being drawn is taken once that frame has been rendered.
WATCH = """() => {
  const { port1, port2 } = new MessageChannel();
  window.drawn = [];
  port1.onmessage = ({ data }) => drawn.push([data, performance.now() / 1000]);
  const note = ({ detail }) => port2.postMessage(detail.clock);
  document.querySelector("#stage").addEventListener("drawn", note);
}"""


def clock_offset(page):
    """Return what to add to the page's clock to get the servo's. An error overstates latency."""
    return min(-page.evaluate("performance.now()") / 1000 + time.perf_counter() for _ in range(50))


def save_picture(page, path):
    expect(page.locator("#laps")).to_contain_text(re.compile(r"^(1\.[6-9]|2)"))
    page.screenshot(path=path)


def measure(browser, server, seconds, picture):
    """Return each page's read and drawn times, and the trial."""
    size = {"width": 1280, "height": 680}
    console = browser.new_page(viewport=size)
    console.goto(server.console)
    console.click("#record-simulated")
    console.click("#train")
    expect(console.locator("#speeds polyline")).to_have_count(1)
    if picture:
        console.click("#trace")
        save_picture(console, picture)
        expect(console.locator("#trace")).to_be_enabled()
    participant = browser.new_page(viewport=size)
    participant.goto(server.participant)
    pages = {"console": console, "participant": participant}
    offsets = {name: clock_offset(page) for name, page in pages.items()}
    order(console, "trace", duration=seconds)
    for page in pages.values():
        page.evaluate(WATCH)
    time.sleep(seconds)
    with server.client() as robot:
        trial = robot.wait()
    drawn = {name: np.array(page.evaluate("drawn")) for name, page in pages.items()}
    return {name: rows + np.array([0, offsets[name]]) for name, rows in drawn.items()}, trial


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--picture", type=Path, help="also save the README's picture")
    arguments = parser.parse_args()
    if CHROMIUM is None:
        sys.exit("Chromium is not on the PATH")
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as data, served(data) as server, sync_playwright() as driver:
        drawn, trial = measure(launch(driver), server, arguments.seconds, arguments.picture)
    met = trial.missed == 0
    print(f"{'':12} frames/s  median ms  p99 ms   (only frames with a new sample count)")
    for name, rows in drawn.items():
        read, shown = rows.T
        fps = (len(shown) - 1) / (shown[-1] - shown[0])
        median, p99 = np.percentile(1000 * (shown - read), [50, 99])
        print(f"{name:12} {fps:8.1f} {median:10.1f} {p99:7.1f}")
        met &= fps >= LEAST_FPS and median < LONGEST_MEDIAN_MS
    print(f"{trial.ticks} ticks at 100 Hz, {trial.missed} missed")
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
