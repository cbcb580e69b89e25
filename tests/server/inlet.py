"""A real LSL inlet for both streams, which prints a line of JSON for all that it gets."""

import json
import sys
import time

import pylsl

inlets, described = {}, {}
for kind, name in (("sample", sys.argv[1]), ("marker", f"{sys.argv[1]} markers")):
    (found,) = pylsl.resolve_byprop("name", name, timeout=60)
    inlets[kind] = pylsl.StreamInlet(found)
    inlets[kind].open_stream(60)
    info = inlets[kind].info(60)
    described[kind] = {"rate": info.nominal_srate(), "type": info.type(), "xml": info.as_xml()}
labels = inlets["sample"].info().get_channel_labels()
readings = [(time.perf_counter(), pylsl.local_clock(), time.perf_counter()) for _ in range(100)]
before, theirs, _ = min(readings, key=lambda each: each[2] - each[0])
print(json.dumps(described | {"labels": labels, "offset": theirs - before}), flush=True)
while True:
    for kind, inlet in inlets.items():
        for values, stamp in zip(*inlet.pull_chunk(0.02), strict=True):
            print(json.dumps([kind, stamp, values]), flush=True)
