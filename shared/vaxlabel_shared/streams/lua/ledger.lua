-- Goes before every script: the ledger, which keeps what the group and the stream forget when deleted.
--
-- LEDGER is a hash:
--   era            changes whenever the input stream is found deleted or replaced, or this hash is
--   added, first   that stream's count of entries ever added, and its first id, as last seen
--   settled        how many of those entries are finished or lost
--   floor          every entry up to this id is settled; FINISHED has the finished ones beyond it
--   lost, lost_ms  how many entries of any era vanished unfinished, and when that was last noticed
--   lost_told      how many of those a consumer has logged and counted in its metrics
local TWEETS, LABELS, REJECTED, PROGRESS, LEDGER, FINISHED, OWN_KEY = unpack(KEYS)

local clock = redis.call('TIME')
local NOW_MS = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function as_table(pairs_list)
  local named = {}
  for at = 1, #pairs_list, 2 do named[pairs_list[at]] = pairs_list[at + 1] end
  return named
end

-- An id as text that sorts in stream order. Lua's numbers are too short for its halves.
local function sortable(id)
  local ms, sequence = string.match(id, '(%d+)-(%d+)')
  return string.rep('0', 20 - #ms) .. ms .. string.rep('0', 20 - #sequence) .. sequence
end

local function earlier(one, other)
  if one and other then return sortable(one) < sortable(other) and one or other end
  return one or other
end

local function id_after(id)
  local entry = redis.call('XRANGE', TWEETS, '(' .. id, '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

local function oldest_pending(group)
  return group.pending[1] and group.pending[1][1]
end

-- An entry's bytes, and about how many posts it holds.
local function measure(fields)
  local bytes, posts = 0, 0
  for at = 2, #fields, 2 do
    bytes = bytes + #fields[at - 1] + #fields[at]
    local found = fields[at - 1] == 'batch' and 0
    while found and posts < 10000 do
      found = string.find(fields[at], '"text"', found + 1, true)
      if found then posts = posts + 1 end
    end
  end
  return bytes, posts > 0 and posts or 1
end

-- A script that fails is not rolled back, so whatever can fail must do so before its first write.
local function check_allowed(...)
  if not redis.acl_check_cmd(...) then
    local command, key = ...
    error({err = 'NOPERM this user may not run ' .. command .. ' on ' .. key})
  end
end

local function check_writable(key, kind, command, ...)
  local found = redis.call('TYPE', key).ok
  if found ~= kind and found ~= 'none' then
    error({err = 'WRONGTYPE ' .. key .. ' is a ' .. found .. ', not a ' .. kind})
  end
  check_allowed(command, key, ...)
end

-- Compares the ledger with the stream, and writes nothing. Returns the ledger as it should now be, with
-- the stream's `groups`, our `group` if it exists, the last id `delivered` to it, its count of `pending`
-- entries, the `next` id that it will get, and its `oldest` unfinished one.
local function survey()
  local saved = as_table(redis.call('HGETALL', LEDGER))
  local stream = {length = 0, ['entries-added'] = 0, entries = {}, groups = {}}
  if redis.call('EXISTS', TWEETS) == 1 then
    stream = as_table(redis.call('XINFO', 'STREAM', TWEETS, 'FULL', 'COUNT', 1))
  end
  local now = {
    saved = saved, groups = {}, floor = saved.floor or '0-0',
    added = stream['entries-added'], first = stream.entries[1] and stream.entries[1][1] or '0-0',
  }
  for _, name in ipairs({'settled', 'lost', 'lost_ms'}) do now[name] = tonumber(saved[name]) or 0 end
  now.era = tonumber(saved.era) or clock[1] * 1000000 + clock[2]
  for at, fields in ipairs(stream.groups) do
    now.groups[at] = as_table(fields)
    if now.groups[at].name == GROUP then now.group = now.groups[at] end
  end
  local function lose(count)
    if count > 0 then now.lost, now.lost_ms, now.settled = now.lost + count, NOW_MS, now.settled + count end
  end

  -- A stream's count never falls, and its first id changes only when something is removed.
  local seen = tonumber(saved.added) or 0
  if now.added < seen or (seen > 0 and now.added == stream.length and now.first ~= saved.first) then
    lose(seen - now.settled)
    now.era, now.settled, now.floor, now.replaced = now.era + 1, 0, '0-0', true
  end

  now.delivered = now.group and now.group['last-delivered-id'] or now.floor
  now.pending = now.group and now.group['pel-count'] or 0
  if not saved.added and now.group then  -- the ledger is what was deleted
    now.settled = math.max(0, (now.group['entries-read'] or now.added - stream.length) - now.pending)
  end
  now.next = id_after(now.delivered)
  now.oldest = earlier(now.group and oldest_pending(now.group), now.next)

  -- Redis's own `lag` is wrong after a trim. What waits is known exactly when it is nothing, or all
  -- that the stream holds, as it is after any trim that has overtaken us.
  local waiting = (not now.next and 0) or (now.next == now.first and stream.length)
  if waiting then lose(now.added - now.settled - now.pending - waiting) end
  if not now.next then now.settled = now.added - now.pending end
  return now
end

local function save(now)
  if now.replaced then redis.call('DEL', FINISHED) end
  local changes = {}
  for _, name in ipairs({'era', 'added', 'first', 'settled', 'floor', 'lost', 'lost_ms'}) do
    local value = type(now[name]) == 'number' and string.format('%d', now[name]) or now[name]
    if value ~= now.saved[name] then
      table.insert(changes, name)
      table.insert(changes, value)
    end
  end
  if #changes > 0 then redis.call('HSET', LEDGER, unpack(changes)) end
end

-- A survey for a consumer, which needs the group.
local function join()
  local now = survey()
  save(now)
  if now.group then return now end
  redis.call('XGROUP', 'CREATE', TWEETS, GROUP, now.floor, 'MKSTREAM')
  return survey()
end
