"""Value functions and solvers, the daemon, logs, refit and the command line."""
