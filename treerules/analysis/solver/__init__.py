"""Finding a record that meets some conditions, or proving that there is none."""
