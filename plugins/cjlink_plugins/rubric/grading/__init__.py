"""The rules of grading, which hold whichever rubric gives the chances."""
