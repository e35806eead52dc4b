"""`wafsim doctor`: what works on this machine, and what would mend the rest."""
