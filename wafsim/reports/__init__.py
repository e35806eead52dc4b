"""Results as documents for other programs. They compute no figure of their own."""
