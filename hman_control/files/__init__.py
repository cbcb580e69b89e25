"""Reading the files that users bring, and writing files without losing any."""
