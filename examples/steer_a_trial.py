"""Keep one robot open, and pause, resume and change a trial while it runs."""

import hman_control as hman

with hman.Session("sim", simulated_time=True, publish=None) as session:
    recording = hman.recording_task("ellipse", hman.Extent(laps=4), session.profile)
    model = hman.train(session.run(recording, "shown.csv"))

    task = hman.tracing_task(model, "eight", hman.Settings(), hman.Extent(12), session.profile)
    steps = [
        (3, session.pause),
        (6, session.resume),
        (9, lambda: session.adjust(tempo=0.7)),
        (12, lambda: session.mark("cue")),
    ]
    began = session.latest.t

    def steer(sample):
        if steps and sample.t - began > steps[0][0]:
            steps.pop(0)[1]()

    trial = session.run(task, "steered.csv", progress=steer)

for event in trial.metadata.events:
    print(f"{event.t:6.2f} s  {event.kind}: {event.text[:40]}")
