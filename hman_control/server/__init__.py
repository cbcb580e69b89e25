"""Commands over ZeroMQ: the wire protocol, the server and its clients."""
