"""The checks of an operation. Each is one rule."""
