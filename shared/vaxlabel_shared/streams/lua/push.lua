#!lua
-- Appends an entry and notes how far its push has got, as one step, so that repeating it adds nothing.
-- OWN_KEY: a hash with a record for each push: "mark entry-id time era", the era of its first entry.
-- ARGV: the push's name, its last mark or '', its new mark, the batch, the record's life in seconds.
-- Returns the entry's id and the time, or nothing if the last mark is not the recorded one.
local name, last_mark, mark, batch, life_s = unpack(ARGV)

local recorded, id, at_ms, era = string.match(redis.call('HGET', OWN_KEY, name) or '   ', '(%S*) (%S*) (%S*) (%S*)')
if recorded == mark then return {id, at_ms} end
if recorded ~= last_mark then return false end

check_writable(OWN_KEY, 'hash', 'HSET', name, mark)
check_allowed('EXPIRE', OWN_KEY, life_s)
local now = survey()
save(now)
id = redis.call('XADD', TWEETS, '*', 'batch', batch)
redis.call('HSET', OWN_KEY, name, string.format('%s %s %d %d', mark, id, NOW_MS, tonumber(era) or now.era))
redis.call('EXPIRE', OWN_KEY, life_s)
-- Counted at once, so that this entry is missed if the stream is deleted before a consumer looks.
redis.call('HSET', LEDGER, 'added', now.added + 1, 'first', now.first == '0-0' and id or now.first)
return {id, NOW_MS}
