"""Models from logs: the physical one, and A, B and σ of s' = As + Ba + ε."""
