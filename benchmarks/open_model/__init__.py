"""Runs link rating, extraction and judgment on a real site with an open-weights model."""
