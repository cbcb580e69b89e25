"""The driver of the Imperial H-Man, whose open firmware takes 26-byte requests over TCP."""
