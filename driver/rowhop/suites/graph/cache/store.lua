-- Every change to the cache, as one atomic step. All keys begin with the run's own prefix, and
-- all expire, so a run that is killed leaves nothing for long.
local prefix, action = KEYS[1], ARGV[1]
local order = prefix .. "order"
local IDLE_MS, HALF_LIFE_S, HOT, LONGEST = 3600000, 5, 4, 8
-- What a load by the prefetcher adds to a key's count of loads; a client's adds 1.
local PREFETCH = 1000000

local settings = redis.call("HMGET", prefix .. "run", "began", "size", "ttl", "lrfu", "lease")
if not settings[1] then
    return redis.error_reply("LOST the run's keys are gone, as after a restart or a flush")
end
redis.call("PEXPIRE", prefix .. "run", IDLE_MS)
local clock = redis.call("TIME")
local now_ms = (clock[1] - settings[1]) * 1000 + clock[2] / 1000
local size, ttl_ms, lrfu, lease_ms = tonumber(settings[2]), settings[3], settings[4] == "1", settings[5]

-- Counts a use, and returns the key's recent frequency, in which each use halves every half-life.
-- Its logarithm, counted from a fixed time, orders keys as LRFU does without ever being rescaled.
local function use(key)
    local score, frequency = now_ms / 1000 / HALF_LIFE_S, 1
    local before = lrfu and redis.call("ZSCORE", order, key)
    if before then
        frequency = 1 + 2 ^ (before - score)
    end
    redis.call("ZADD", order, score + math.log(frequency) / math.log(2), key)
    return frequency
end

-- For a key that was found; returns whether it is hot. A frequent key lives up to LONGEST times as long.
local function hit(key)
    local frequency = use(key)
    if frequency > 1 then
        local born = redis.call("HGET", key, "born")
        local left = math.floor(born + ttl_ms * math.min(frequency, LONGEST) - now_ms)
        if left > redis.call("PTTL", key) then
            redis.call("PEXPIRE", key, left)
        end
    end
    return frequency >= HOT and 1 or 0
end

local function store(key, jitter, ...)
    redis.call("HSET", key, "born", now_ms, ...)
    redis.call("PEXPIRE", key, math.ceil(ttl_ms * jitter * math.min(use(key), LONGEST)))
end

local function evict()
    local evicted = 0
    while redis.call("ZCARD", order) > size do
        evicted = evicted + redis.call("DEL", redis.call("ZPOPMIN", order)[1])
    end
    redis.call("PEXPIRE", order, IDLE_MS + math.ceil(ttl_ms * LONGEST))
    return evicted
end

local function loads(key)
    return tonumber(redis.call("GET", key .. ":loads") or 0)
end

local function count_load(key, change)
    local count = loads(key) + change
    if count > 0 then
        redis.call("SET", key .. ":loads", count, "PX", lease_ms)
    else
        redis.call("DEL", key .. ":loads")
    end
end

local key = prefix .. (ARGV[2] or "")

if action == "get" then
    local single_flight, earliness, by_degree = ARGV[3] == "1", tonumber(ARGV[4]), ARGV[5] == "1"
    local entry = redis.call("HMGET", key, "value", "cost", "degree", "prefetched")
    if entry[1] then
        local hot = hit(key)
        local beta = by_degree and 1 + math.log(math.max(1, tonumber(entry[3]))) or 1
        if earliness > 0 and entry[2] * beta * earliness >= redis.call("PTTL", key) and loads(key) == 0 then
            count_load(key, 1)
            return {"refresh"}
        end
        if entry[4] == "1" then
            redis.call("HSET", key, "prefetched", 0)
        end
        return {entry[4] == "1" and "prefetched" or "hit", entry[1], hot}
    end
    local others = loads(key)
    if others > 0 and single_flight then
        return {"wait"}
    end
    count_load(key, 1)
    return {others % PREFETCH > 0 and "stampede" or "miss"}
elseif action == "reserve" then
    if redis.call("EXISTS", key) + loads(key) > 0 then
        return 0
    end
    count_load(key, PREFETCH)
    return 1
elseif action == "release" then
    count_load(key, ARGV[3] == "1" and -PREFETCH or -1)
    return 0
elseif action == "put" then
    store(key, ARGV[3], "value", ARGV[4], "cost", ARGV[5], "degree", ARGV[6], "prefetched", ARGV[7])
    count_load(key, ARGV[7] == "1" and -PREFETCH or -1)
    return evict()
elseif action == "get parts" then
    local values = {}
    for i = 3, #ARGV do
        values[i - 2] = redis.call("HGET", key .. ARGV[i], "value") or "null"
        if values[i - 2] ~= "null" then
            hit(key .. ARGV[i])
        end
    end
    return "[" .. table.concat(values, ",") .. "]"
else
    for i = 3, #ARGV, 3 do
        store(key .. ARGV[i], ARGV[i + 1], "value", ARGV[i + 2])
    end
    return evict()
end
