"""`make bench`: vaxlabel and its peers, side by side on the same posts."""
