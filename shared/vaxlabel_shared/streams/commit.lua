-- Records the outcomes of entries and acknowledges them, as one atomic step.
-- KEYS: tweets, labels, rejected, progress.
-- ARGV: the group, then for each entry: its id, its number of results, their JSON, its number of
-- rejections, and for each of those: index, reason, input.

-- A script that fails is not rolled back, so whatever can fail must do so before the first write.
for key = 2, 4 do
  local kind = redis.call('TYPE', KEYS[key]).ok
  if kind ~= 'stream' and kind ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. KEYS[key] .. ' is a ' .. kind .. ', not a stream')
  end
  if not redis.acl_check_cmd('XADD', KEYS[key], '*', 'field', 'value') then
    return redis.error_reply('NOPERM this user may not write to ' .. KEYS[key])
  end
end
local group, at, labelled = ARGV[1], 2, 0
if not redis.acl_check_cmd('XACK', KEYS[1], group, '0-1') then
  return redis.error_reply('NOPERM this user may not acknowledge entries of ' .. KEYS[1])
end
local last = redis.call('XREVRANGE', KEYS[4], '+', '-', 'COUNT', 1)[1]

while at <= #ARGV do
  local id, results, rejections = ARGV[at], tonumber(ARGV[at + 1]), tonumber(ARGV[at + 3])
  -- No longer pending: another consumer finished it, or our own earlier reply was lost.
  if #redis.call('XPENDING', KEYS[1], group, id, id, 1) > 0 then
    if results > 0 then
      redis.call('XADD', KEYS[2], '*', 'source', id, 'results', ARGV[at + 2])
    end
    for first = at + 4, at + 3 + 3 * rejections, 3 do
      redis.call('XADD', KEYS[3], '*', 'source', id,
        'index', ARGV[first], 'reason', ARGV[first + 1], 'input', ARGV[first + 2])
    end
    redis.call('XACK', KEYS[1], group, id)
    labelled = labelled + results
  end
  at = at + 4 + 3 * rejections
end

if labelled > 0 then
  local total = labelled + (last and tonumber(last[2][2]) or 0)
  redis.call('XADD', KEYS[4], 'MAXLEN', '~', 1000, '*', 'total', string.format('%d', total), 'added', labelled)
end
return labelled
