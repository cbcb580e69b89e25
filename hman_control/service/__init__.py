"""The servo and supervisor processes, and the sockets that clients reach them by."""
