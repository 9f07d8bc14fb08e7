"""Methods that turn a system into a value function."""
