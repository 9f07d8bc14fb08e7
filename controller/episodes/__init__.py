"""Episodes on any rig, simulated or connected, for the methods that learn from experience."""
