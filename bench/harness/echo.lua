-- wrk script for echo.py: a new messageId in each request, and a check of each reply.
-- A good run prints "tally: REPLIES BODY_BYTES". It needs a single wrk thread.
--
-- Arguments: the body up to the id's counter, the body after it, the text to expect,
-- and the number of replies to stop at (0: run for the whole duration).

local COUNTER = "%012x"
local EXCERPT_BYTES = 500

local before_counter, after_counter, echoed, stop_at
local sent = 0

-- Globals, because done() runs in another Lua state and can fetch nothing else.
replies, body_bytes = 0, 0

-- Exits outright: wrk would sleep out its duration even after its thread had stopped.
local function finish(status, format, ...)
  io.write(format:format(...), "\n")
  io.flush()
  os.exit(status)
end

function init(args)
  -- Formatted once: a load generator that lags would let the server idle between requests.
  local whole = wrk.format("POST", nil, nil, args[1] .. COUNTER:format(0) .. args[2])
  after_counter = args[2]
  before_counter = whole:sub(1, #whole - #after_counter - #COUNTER:format(0))
  echoed = '"text":"' .. args[3] .. '"'
  stop_at = tonumber(args[4])
end

function request()
  sent = sent + 1
  return before_counter .. COUNTER:format(sent) .. after_counter
end

-- The history holds the text as well, so finding it there proves nothing.
local function artifact_has_echo(body)
  local artifacts = body:find('"artifacts":[{', 1, true)
  local text = artifacts and body:find(echoed, artifacts, true)
  if not text then
    return false
  end
  local history = body:find('"history":', artifacts, true)
  return not history or text < history
end

function response(status, _, body)
  local completed = status == 200 and body:find('"state":"TASK_STATE_COMPLETED"', 1, true)
  if not (completed and artifact_has_echo(body)) then
    finish(1, "wrong reply after %d good ones: %d %s", replies, status, body:sub(1, EXCERPT_BYTES))
  end
  replies, body_bytes = replies + 1, body_bytes + #body
  if replies == stop_at then
    finish(0, "tally: %d %d", replies, body_bytes)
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
  finish(0, "tally: %d %d", worker:get("replies"), worker:get("body_bytes"))
end
