"""The driver for a lab's own electronics, over this project's serial link."""
