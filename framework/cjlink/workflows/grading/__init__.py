"""The one grading, of scores from anywhere: by their own labels, or by a calibrated rubric."""
