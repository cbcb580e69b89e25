"""What every emulator shares: the event loop, the faulty link, the log and the controls."""
