-- Requests as an instrumented caller sends them, each with a trace id of its own. Envoy adds x-request-id.
local prepared, sent = {}, 0

function init()
  for i = 1, 8192 do
    local function digits() return string.format("%08x", math.random(0x7fffffff)) end
    wrk.headers["user-agent"] = "checkout/2.4"
    wrk.headers["accept"] = "application/json"
    wrk.headers["traceparent"] = "00-" .. digits() .. digits() .. digits() .. digits() .. "-" .. digits() .. digits() .. "-01"
    prepared[i] = wrk.format("GET", wrk.path .. "/" .. i)
  end
end

function request()
  sent = sent + 1
  return prepared[sent % #prepared + 1]
end

function done(summary)
  local errors = summary.errors
  io.write(string.format('{"requests": %d, "failed": %d, "broken": %d}\n', summary.requests, errors.status,
    errors.connect + errors.read + errors.write))
end
