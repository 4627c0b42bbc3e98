"""What cells mean: numbers, dates, gaps or text."""
