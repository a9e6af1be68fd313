#!lua flags=allow-oom
-- Trims a stream and counts what went. A full Redis runs it too, since this is what frees its memory.
-- KEYS: the stream, archives. ARGV: the oldest id to keep, an archived entry's id, and the count's name.
-- Without that entry, the stream was replaced since it was read, and its entries may be new ones.
if #redis.call('XRANGE', KEYS[1], ARGV[2], ARGV[2]) == 0 then return end
local trimmed = redis.call('XTRIM', KEYS[1], 'MINID', ARGV[1])
if trimmed > 0 then redis.call('HINCRBY', KEYS[2], ARGV[3], trimmed) end
