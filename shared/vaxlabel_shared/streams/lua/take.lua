#!lua flags=allow-oom
-- Hands a consumer one batch: abandoned entries if it asks for those, or else new ones.
-- ARGV: the consumer; posts and bytes that fill a batch; the most bytes in an entry; and, to ask for
-- abandoned entries, how long they must have been idle, in ms.
-- Returns the last id delivered, and for each entry its id, fields, earlier deliveries and posts.
local consumer, idle_ms = ARGV[1], ARGV[5]
local posts_left, bytes_left, most_bytes = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
-- Sizes are unknown until entries are read, so this many large ones may overfill a batch.
local MOST_AT_ONCE = 4

local now = join()
local batch, count = {}, 0

-- Finished entries come round again only after the group was deleted or wound back.
local floor = sortable(now.floor)
local newest_finished = redis.call('ZRANGE', FINISHED, -1, -1)[1] or floor
local may_be_finished = idle_ms or sortable(now.delivered) < newest_finished or sortable(now.delivered) < floor

local function add(entry, deliveries)
  local id, fields = entry[1], entry[2]
  local bytes, posts = measure(fields)
  posts_left, bytes_left, count = posts_left - posts, bytes_left - bytes, count + 1
  if may_be_finished and (sortable(id) <= floor or redis.call('ZSCORE', FINISHED, sortable(id))) then
    redis.call('XACK', TWEETS, GROUP, id)
  else
    -- An entry past the limit stays here, and commit.lua copies it to the rejected stream.
    batch[#batch + 1] = {id, bytes > most_bytes and {} or fields, deliveries, posts}
  end
  return posts
end

local function has_room() return posts_left > 0 and bytes_left > 0 end

if idle_ms then
  for _, pending in ipairs(redis.call('XPENDING', TWEETS, GROUP, 'IDLE', idle_ms, '-', '+', posts_left)) do
    local entry = redis.call('XCLAIM', TWEETS, GROUP, consumer, idle_ms, pending[1])[1]
    if entry then add(entry, pending[4]) end
    if not has_room() then break end
  end
elseif now.next then
  local at_once = 1
  while has_room() do
    local reply = redis.call('XREADGROUP', 'GROUP', GROUP, consumer, 'COUNT', at_once, 'STREAMS', TWEETS, '>')
    if not reply then break end
    local posts
    for _, entry in ipairs(reply[1][2]) do
      posts, now.delivered = add(entry, 0), entry[1]
    end
    at_once = math.max(1, math.min(MOST_AT_ONCE, count, math.floor(posts_left / posts)))
  end
end
return {now.delivered, batch}
