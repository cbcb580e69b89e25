"""A participant's visit: its protocol, its order, its folder, and stepping through it."""
