"""The default method: an ELM on true invariants, which corrects the person's power law."""
