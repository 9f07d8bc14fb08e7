"""Writing, reading, exporting and replaying the record of a run."""
