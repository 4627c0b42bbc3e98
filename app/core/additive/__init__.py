"""The fit of smooth terms and monotone features, and the search behind `terms: auto`."""
