"""What flawsmith itself keeps on disk: output folders, models, results and tables."""
