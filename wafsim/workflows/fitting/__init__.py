"""`wafsim model fit`: finds the unit costs under which counted work best explains the probe."""
