"""The job behind `wafsim gate`."""
