"""Solving for a policy, and trying it before it is trusted."""
