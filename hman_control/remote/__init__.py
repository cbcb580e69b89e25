"""Commands over ZeroMQ: the server that takes them, and the client that sends them."""
