"""Rule files to one flat, offline-safe rule list for a dialect, and back to text. Runs nothing."""
