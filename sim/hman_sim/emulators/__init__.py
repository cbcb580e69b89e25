"""One emulator per driver: a module of the driver's name, whose `EMULATOR` is its class."""
