"""What a data set is in memory, whatever its files look like."""
