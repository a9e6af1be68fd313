#!lua
-- Moves one rejection back to the input, unless someone already has. Returns 1 if it moved.
-- OWN_KEY: a sorted set of the ids put back. One from the archive stays for good, as its file does. One from
-- the stream stays for a day, in case the archiver was just then copying it to a file.
-- ARGV: its id, 1 if it is from the archive, then the fields of the new entry.
local id, archived = ARGV[1], ARGV[2] == '1'
local DAY_MS = 86400000
if not archived and not redis.call('XRANGE', REJECTED, id, id)[1] then return 0 end
check_allowed('XDEL', REJECTED, id)
check_allowed('ZADD', OWN_KEY, 0, id)

local is_new = not redis.call('ZSCORE', OWN_KEY, id)
redis.call('ZREMRANGEBYSCORE', OWN_KEY, 0, NOW_MS - DAY_MS)
if is_new then redis.call('XADD', TWEETS, '*', unpack(ARGV, 3)) end
redis.call('ZADD', OWN_KEY, 'GT', archived and 'inf' or NOW_MS, id)
redis.call('XDEL', REJECTED, id)
return is_new and 1 or 0
