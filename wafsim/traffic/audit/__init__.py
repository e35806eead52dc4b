"""The audit and error logs of ModSecurity and Coraza."""
