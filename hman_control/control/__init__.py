"""The control laws and the safety stage. No sockets, files or clocks."""
