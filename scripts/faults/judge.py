"""Watching a trial in simulated time for any breach of the limits."""

import math


class Judge:
    """Takes ticks, and holds what the motors were asked for against the profile's limits."""

    def __init__(self, session, case):
        self._session, self._case, self._limits = session, case, session.profile.limits
        self._world, self._period = session.backend.servo.robot.world, session.rig.period
        self._world.on_drive = self._on_drive
        self._force, self._too_fast, self._last = 0j, 0.0, None
        self.trial_ticks, self.in_trial = 0, True

    def run(self, seconds):
        for _ in range(round(seconds / self._period)):
            self.tick()

    def tick(self, late=0.0):
        session, world, case = self._session, self._world, self._case
        session.backend.advance(late)
        sample, last = session.latest, self._last
        self._last = sample
        if self.in_trial:
            self.trial_ticks = sample.seq + 1
            self.in_trial = sample.state not in ("idle", "fault")
        if session.backend.servo.powered:
            speed = math.hypot(world.vx, world.vy)
            case.peak_speed = max(case.peak_speed, speed)
            # It takes the link's delay and a few ticks to see a speed and to answer it.
            over = speed > self._limits.handle_speed_m_per_s
            self._too_fast = self._too_fast + self._period if over else 0.0
            if self._too_fast > 0.06:
                self._violate("powered above the handle's speed limit")
            if (
                math.hypot(sample.ref_vx, sample.ref_vy)
                > self._limits.reference_speed_m_per_s + 1e-9
            ):
                self._violate("reference speed")
            if last and last.state == sample.state and session.task.settings.mode == "lead":
                change = math.hypot(sample.ref_vx - last.ref_vx, sample.ref_vy - last.ref_vy)
                most = self._limits.reference_acceleration_m_per_s2 * (sample.t - last.t)
                if change > most + 1e-9:
                    self._violate("reference acceleration")
        elif any(world.cables):
            self._violate("force outside a powered trial")
        return sample

    def _on_drive(self):
        f0, f1 = self._world.cables
        force = complex(-(f0 + f1), f0 - f1)
        self._case.peak_force = max(self._case.peak_force, abs(force))
        if not abs(force) <= self._limits.force_n:
            self._violate("force")
        if (
            force
            and abs(force - self._force) > self._limits.force_slew_n_per_s * self._period + 1e-6
        ):
            self._violate("force slew")
        if force and self._case.state == "recording":
            self._violate("force while recording")
        self._force = force

    def _violate(self, what):
        if what not in self._case.violations:
            self._case.violations.append(what)
