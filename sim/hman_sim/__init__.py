"""A simulated H-Man, a simulated person, and an emulator for each driver."""
