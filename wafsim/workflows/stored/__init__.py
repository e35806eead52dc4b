"""What can be done with the rules and requests that a run keeps."""
