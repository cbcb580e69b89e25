"""The sections, tables and page of a report."""
