"""`wafsim optimize`: proposes cheaper rules, and keeps what the traffic proves."""
