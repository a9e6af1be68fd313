"""The sections of the page. Each function gives a section from a `Study`, with no blocks if it has nothing to say."""
