"""What the serial and zmq links share: their messages, and the host's side of a session."""
