"""The greedy rule, and policies in memory and on disk."""
