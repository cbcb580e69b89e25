"""The figures of reports and commands."""
