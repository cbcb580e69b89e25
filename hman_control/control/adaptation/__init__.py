"""What changes with the partner during a trial: tempo, readouts and help."""
