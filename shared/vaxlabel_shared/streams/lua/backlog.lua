#!lua flags=no-writes
-- What is unfinished. Posts and bytes are estimated from entries at both ends of the backlog.
-- ARGV: 1 to make that estimate.
local SAMPLE_ENTRIES, SAMPLE_BYTES = 32, 200000

local now = survey()
local unfinished = now.oldest and math.max(now.added - now.settled, now.pending + (now.next and 1 or 0)) or 0

local entries, posts, bytes = 0, 0, 0
local function sample(command, from, to, most)
  local most_bytes = bytes + SAMPLE_BYTES
  for _ = 1, math.min(most, SAMPLE_ENTRIES) do
    local entry = bytes < most_bytes and redis.call(command, TWEETS, from, to, 'COUNT', 1)[1]
    if not entry then return end
    local its_bytes, its_posts = measure(entry[2])
    entries, posts, bytes, from = entries + 1, posts + its_posts, bytes + its_bytes, '(' .. entry[1]
  end
end
if ARGV[1] == '1' and now.oldest then
  sample('XRANGE', now.oldest, '+', math.ceil(unfinished / 2))
  sample('XREVRANGE', '+', now.oldest, math.floor(unfinished / 2))
end
local scale = unfinished / math.max(entries, 1)

return {
  unfinished - now.pending, now.pending, posts * scale + 0.5, bytes * scale + 0.5,
  now.oldest or false, now.next or false, now.lost, now.lost_ms, now.era, NOW_MS,
}
