#!lua flags=allow-oom
-- Records the outcomes of entries and acknowledges them, as one atomic step.
-- ARGV: the first and last id, then for each entry in stream order: its id, its number of results,
-- their JSON, its number of rejections, and for each of those: index, reason, input, form. An empty
-- input stands for the whole entry.
-- Returns the counts of results and rejections written, and the time.

for _, key in ipairs({LABELS, REJECTED, PROGRESS}) do check_writable(key, 'stream', 'XADD', '*', 'a', 'b') end
check_writable(FINISHED, 'zset', 'ZADD', 0, 'a')
check_writable(LEDGER, 'hash', 'HINCRBY', 'settled', 1)
check_allowed('HSET', LEDGER, 'floor', '0-1')
check_allowed('XACK', TWEETS, GROUP, '0-1')
check_allowed('XRANGE', TWEETS, '-', '+')
local floor = redis.call('HGET', LEDGER, 'floor') or '0-0'
local last = redis.call('XREVRANGE', PROGRESS, '+', '-', 'COUNT', 1)[1]

local function whole_entry(id)
  local entry = redis.call('XRANGE', TWEETS, id, id)[1]
  -- Escapes can make it six times as long, and XADD would fail at a gigabyte.
  local kept, room = {}, 128000000
  for name, value in pairs(as_table(entry and entry[2] or {})) do
    room = room - #name - 1
    if room > 0 then kept[name] = string.sub(value, 1, room) end
    room = room - #value
  end
  return cjson.encode(kept)
end

-- An entry is no longer pending if another consumer finished it, or our own earlier reply was lost.
local pending = {}
for _, entry in ipairs(redis.call('XPENDING', TWEETS, GROUP, ARGV[1], ARGV[2], 2 ^ 31)) do
  pending[entry[1]] = true
end

local at, labelled, rejected, ids = 3, 0, 0, {}
while at <= #ARGV do
  local id, results, rejections = ARGV[at], tonumber(ARGV[at + 1]), tonumber(ARGV[at + 3])
  if pending[id] then
    if results > 0 then redis.call('XADD', LABELS, '*', 'source', id, 'results', ARGV[at + 2]) end
    for first = at + 4, at + 3 + 4 * rejections, 4 do
      local index, reason, input, form = unpack(ARGV, first, first + 3)
      redis.call('XADD', REJECTED, '*', 'source', id, 'index', index, 'reason', reason,
        'input', input == '' and whole_entry(id) or input, 'form', form)
    end
    ids[#ids + 1], labelled, rejected = id, labelled + results, rejected + rejections
  end
  at = at + 4 + 4 * rejections
end

if #ids > 0 then
  redis.call('XACK', TWEETS, GROUP, unpack(ids))
  redis.call('HINCRBY', LEDGER, 'settled', #ids)
  local newest = ids[#ids]
  if redis.call('XPENDING', TWEETS, GROUP, '-', newest, 1)[1] then
    local members = {}
    for place, id in ipairs(ids) do members[2 * place - 1], members[2 * place] = '0', sortable(id) end
    redis.call('ZADD', FINISHED, unpack(members))
  elseif sortable(newest) > sortable(floor) then
    redis.call('HSET', LEDGER, 'floor', newest)
  end
  local total = string.format('%d', labelled + (last and tonumber(last[2][2]) or 0))
  redis.call('XADD', PROGRESS, 'MAXLEN', '~', 1000, '*', 'total', total, 'added', labelled, 'rejected', rejected)
end
return {labelled, rejected, NOW_MS}
