"""Where cells and devices stand: a helper for the families that have a radio network."""
