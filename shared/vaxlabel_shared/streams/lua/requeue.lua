#!lua flags=allow-oom
-- Moves one rejected entry back to the input, unless someone already has. Returns 1 if it moved.
-- ARGV: its id, then the fields of the new entry.
local id = ARGV[1]
if not redis.call('XRANGE', REJECTED, id, id)[1] then return 0 end
check_allowed('XDEL', REJECTED, id)
redis.call('XADD', TWEETS, '*', unpack(ARGV, 2))
return redis.call('XDEL', REJECTED, id)
