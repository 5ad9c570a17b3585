"""Replays the corpus, runs the properties with a fresh seed, fuzzes every target, and reports."""
