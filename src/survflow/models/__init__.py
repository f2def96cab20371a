"""Encoders, heads, the blend and the saved bundle."""
