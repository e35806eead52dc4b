"""`wafsim explain`: one request or one rule of a run, step by step."""
