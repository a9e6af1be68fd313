#!lua flags=no-writes
-- Reads on from an entry, or from the start if the stream no longer has that entry.
-- KEYS: the stream. ARGV: the entry's id and mark, the most entries, and the bytes that end a page.
-- Returns how many entries the stream has lost (-1 if it read on), the last entry's mark, and the entries.

-- A stream that was deleted and filled again may give an old id to another entry.
local function mark(entry)
  local starts = {}
  for at, field in ipairs(entry[2]) do starts[at] = field:sub(1, 256) end
  return redis.sha1hex(table.concat(starts))
end

local start, removed = '(' .. ARGV[1], -1
local known = redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[1])[1]
if not known or mark(known) ~= ARGV[2] then
  start, removed = '-', 0
  if redis.call('EXISTS', KEYS[1]) == 1 then
    local flat, info = redis.call('XINFO', 'STREAM', KEYS[1]), {}
    for at = 1, #flat, 2 do info[flat[at]] = flat[at + 1] end
    removed = info['entries-added'] - info['length']
  end
end

-- One at a time, since an entry may hold one result or megabytes of them.
local entries, bytes = {}, 0
while #entries < tonumber(ARGV[3]) and bytes < tonumber(ARGV[4]) do
  local entry = redis.call('XRANGE', KEYS[1], start, '+', 'COUNT', 1)[1]
  if not entry then break end
  entries[#entries + 1], start = entry, '(' .. entry[1]
  for _, field in ipairs(entry[2]) do bytes = bytes + #field end
end
return {removed, #entries > 0 and mark(entries[#entries]) or '', entries}
