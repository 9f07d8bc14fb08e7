"""The `swingup` command. Each module parses, calls the library and prints."""
