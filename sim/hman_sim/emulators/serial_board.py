"""A board that runs the serial link, seen from its UART."""

from hman_drivers.serial_link.frames import FrameReader, encode
from hman_sim.emulators.link_device import LinkDevice, Sample


class SerialBoard:
    """Takes a sample and the bytes received, and gives drive levels and the bytes to send."""

    def __init__(self, first: Sample) -> None:
        self._device, self._frames = LinkDevice(first), FrameReader()

    def tick(self, sample: Sample, received: bytes) -> tuple[tuple[float, float], bytes]:
        """Run one tick of the firmware."""
        replies = self._device.tick(sample, self._frames.feed(received))
        return self._device.levels, b"".join(map(encode, replies))
