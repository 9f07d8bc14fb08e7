"""The firmware's sources, and the code that fits them to a rig."""
