"""Results leave Redis for a folder of Parquet files, and are read back from both.

The folder alone says what is archived: each file carries, in its footer, the place in the stream
that it reaches. One rename adds results and moves that place, so no kill can part them.
"""
