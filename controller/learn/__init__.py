"""Learning an unknown rig: probe it, fit a model, train, and try."""
