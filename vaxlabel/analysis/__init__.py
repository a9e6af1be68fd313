"""From results to numbers: `result_files` and `posts` make one data frame, and the rest compute from it."""
