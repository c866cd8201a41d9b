"""What the examples share: stand-ins for the outside world, and the words of a story."""
