"""Seeded random request sequences, and a player that gives answers which can be compared between servers."""
