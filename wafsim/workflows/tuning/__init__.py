"""`wafsim tune`: finds the narrowest exclusions for benign traffic, and proves them by replay."""
