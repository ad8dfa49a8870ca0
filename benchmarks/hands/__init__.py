"""Compares the hand pipelines with MediaPipe, and measures what they cost to start and to export."""
