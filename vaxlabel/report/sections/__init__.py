"""The sections of the page, each made from a `Study`. One with nothing to say has no blocks."""
