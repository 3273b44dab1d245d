"""Model selection, for the test and for each item."""
