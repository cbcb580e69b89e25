"""The modes: each module turns the handle's state into the impedance that it asks for."""
