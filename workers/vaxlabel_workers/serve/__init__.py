"""The Ray Serve app. Nothing else in this package imports Ray."""
