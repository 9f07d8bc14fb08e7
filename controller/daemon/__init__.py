"""The control loop, its guards, and the service around it."""
