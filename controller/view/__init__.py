"""Seeing a run: the live page, telemetry and reports."""
