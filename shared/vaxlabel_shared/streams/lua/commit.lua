#!lua flags=allow-oom
-- Records the outcomes of entries and acknowledges them, as one atomic step.
-- ARGV, for each entry: its id, its number of results, their JSON, its number of rejections, and for
-- each of those: index, reason, input, form. An empty input stands for the whole entry.
-- Returns the counts of results and rejections written, and the time.

for _, key in ipairs({LABELS, REJECTED, PROGRESS}) do check_writable(key, 'stream', 'XADD', '*', 'a', 'b') end
check_writable(FINISHED, 'zset', 'ZADD', 0, 'a')
check_writable(LEDGER, 'hash', 'HINCRBY', 'settled', 1)
check_allowed('XACK', TWEETS, GROUP, '0-1')
check_allowed('XRANGE', TWEETS, '-', '+')
local last = redis.call('XREVRANGE', PROGRESS, '+', '-', 'COUNT', 1)[1]

local function whole_entry(id)
  local entry = redis.call('XRANGE', TWEETS, id, id)[1]
  return cjson.encode(as_table(entry and entry[2] or {}))
end

local at, labelled, rejected = 1, 0, 0
local ids, members = {}, {}
while at <= #ARGV do
  local id, results, rejections = ARGV[at], tonumber(ARGV[at + 1]), tonumber(ARGV[at + 3])
  -- No longer pending: another consumer finished it, or our own earlier reply was lost.
  if redis.call('XPENDING', TWEETS, GROUP, id, id, '1')[1] then
    if results > 0 then redis.call('XADD', LABELS, '*', 'source', id, 'results', ARGV[at + 2]) end
    for first = at + 4, at + 3 + 4 * rejections, 4 do
      local index, reason, input, form = unpack(ARGV, first, first + 3)
      redis.call('XADD', REJECTED, '*', 'source', id, 'index', index, 'reason', reason,
        'input', input == '' and whole_entry(id) or input, 'form', form)
    end
    ids[#ids + 1] = id
    members[#members + 1] = '0'
    members[#members + 1] = sortable(id)
    labelled, rejected = labelled + results, rejected + rejections
  end
  at = at + 4 + 4 * rejections
end

if #ids > 0 then
  redis.call('XACK', TWEETS, GROUP, unpack(ids))
  redis.call('ZADD', FINISHED, unpack(members))
  redis.call('HINCRBY', LEDGER, 'settled', #ids)
end
if labelled > 0 then
  local total = labelled + (last and tonumber(last[2][2]) or 0)
  redis.call('XADD', PROGRESS, 'MAXLEN', '~', 1000, '*', 'total', string.format('%d', total), 'added', labelled)
end
return {labelled, rejected, NOW_MS}
