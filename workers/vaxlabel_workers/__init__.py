"""Models, the engine that runs them, the labelling logic and the Serve app."""
