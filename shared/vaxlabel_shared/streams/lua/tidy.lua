#!lua flags=allow-oom
-- Drops what is no longer needed: old marks of finished entries, the input that every group has
-- finished, and the names of consumers that are gone.
-- ARGV: 1 to trim the input; how long a consumer may be silent, in ms.
-- Returns how many lost entries no consumer has yet been told of.
local trim, silent_ms = ARGV[1] == '1', tonumber(ARGV[2])

local now = join()
local newest_settled = now.delivered
if now.oldest then
  local before = redis.call('XREVRANGE', TWEETS, '(' .. now.oldest, '-', 'COUNT', 1)[1]
  newest_settled = before and before[1] or now.floor
end
if sortable(newest_settled) > sortable(now.floor) then
  now.floor = newest_settled
  redis.call('HSET', LEDGER, 'floor', now.floor)
end
redis.call('ZREMRANGEBYLEX', FINISHED, '-', '[' .. sortable(now.floor))

if trim then
  local needed
  for _, group in ipairs(now.groups) do
    needed = earlier(needed, earlier(oldest_pending(group), id_after(group['last-delivered-id'])))
  end
  if needed then redis.call('XTRIM', TWEETS, 'MINID', needed) else redis.call('XTRIM', TWEETS, 'MAXLEN', 0) end
end

-- Deleting a name discards its pending entries. A living consumer gets its name back by reading.
for _, fields in ipairs(now.group.consumers) do
  local consumer = as_table(fields)
  if consumer['pel-count'] == 0 and NOW_MS - consumer['seen-time'] > silent_ms then
    redis.call('XGROUP', 'DELCONSUMER', TWEETS, GROUP, consumer.name)
  end
end

local untold = now.lost - (now.saved.lost_told or 0)
if untold > 0 then redis.call('HSET', LEDGER, 'lost_told', now.lost) end
return untold
