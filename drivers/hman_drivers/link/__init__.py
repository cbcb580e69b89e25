"""What the serial and zmq links share: messages, the host's session, robot and profile keys."""
