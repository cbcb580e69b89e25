"""The Robot interface and the drivers of real H-Man controllers. Usable on its own."""
