"""The state, from positions alone and through the delay."""
