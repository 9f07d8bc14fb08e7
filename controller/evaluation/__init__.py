"""Estimating a policy's value from experience, and comparing it with what was promised."""
