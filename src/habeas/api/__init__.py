"""The Python API. Its public names are those of the `habeas` package, and each module here is loaded on first use."""
