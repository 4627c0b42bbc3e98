"""What can be said of a fit: its errors, its uncertainty and its weaknesses."""
