"""Users' files in, checked pairs and FAQ entries out."""
