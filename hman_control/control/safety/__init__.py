"""The limits that every command is held to, and the monitors that cut the motors."""
