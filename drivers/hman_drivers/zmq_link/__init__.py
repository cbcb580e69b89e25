"""The driver for a lab's own real-time controller, over this project's ZeroMQ link."""
