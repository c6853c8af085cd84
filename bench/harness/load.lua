-- wrk script for load.py: a new messageId in each request, and a check of each reply.
-- A good run prints "tally: REPLIES". It needs a single wrk thread.
--
-- Its arguments are the number of replies to stop at (0: run for the whole duration), and a file.
-- The file's lines are the body up to the id's counter, the body after it (empty if there is no id),
-- and then "COUNT TEXT" for each text that a reply must hold exactly that often.

local COUNTER = "%012x"
local EXCERPT_BYTES = 500

local whole, before_counter, after_counter, stop_at
local expected = {}
local sent = 0

-- Global, because done() runs in another Lua state and can fetch nothing else.
replies = 0

-- Exits outright: wrk would sleep out its duration even after its thread had stopped.
local function finish(status, format, ...)
  io.write(format:format(...), "\n")
  io.flush()
  os.exit(status)
end

function init(args)
  stop_at = tonumber(args[1])
  local lines = io.lines(args[2])
  local before = lines()
  after_counter = lines()
  for line in lines do
    local count, text = line:match("^(%d+) (.*)$")
    expected[text] = tonumber(count)
  end
  -- Formatted once: a load generator that lags would let the server idle between requests.
  local rest = after_counter == "" and "" or COUNTER:format(0) .. after_counter
  whole = wrk.format("POST", nil, nil, before .. rest)
  before_counter = whole:sub(1, #whole - #rest)
end

function request()
  if after_counter == "" then
    return whole
  end
  sent = sent + 1
  return before_counter .. COUNTER:format(sent) .. after_counter
end

local function occurrences(body, text)
  local count, _, last = 0, body:find(text, 1, true)
  while last do
    count, _, last = count + 1, body:find(text, last + 1, true)
  end
  return count
end

function response(status, _, body)
  for text, count in pairs(expected) do
    if status ~= 200 or occurrences(body, text) ~= count then
      finish(1, "wrong reply after %d good ones: %d %s", replies, status, body:sub(1, EXCERPT_BYTES))
    end
  end
  replies = replies + 1
  if replies == stop_at then
    finish(0, "tally: %d", replies)
  end
end

local worker

function setup(thread)
  worker = thread
end

function done(summary)
  local errors = summary.errors
  local lost = errors.connect + errors.read + errors.write + errors.timeout
  if lost > 0 then
    finish(1, "%d socket errors", lost)
  end
  finish(0, "tally: %d", worker:get("replies"))
end
