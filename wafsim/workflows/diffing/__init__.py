"""`wafsim diff`: how two runs differ, and which edit is behind each difference."""
