"""From tweets to results. The command, the stream and HTTP all go through here."""
