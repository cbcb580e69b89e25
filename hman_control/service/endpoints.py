"""Where the service listens unless told otherwise. This machine alone can reach it."""

DEFAULT_STREAM = "tcp://127.0.0.1:9872"
ANY_FREE_PORT = "tcp://127.0.0.1:*"
