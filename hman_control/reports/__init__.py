"""HTML reports, their figures, and the catalogue of curves."""
