"""The servo and supervisor processes, the session that joins them, and their sockets."""
