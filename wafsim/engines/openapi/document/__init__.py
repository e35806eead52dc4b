"""Documents as trees that know their lines, and the references between them."""
