-- Objects, a queue, floating point and text, in another mix than that of work.lua.
local Body = {}
Body.__index = Body
function Body.new(i) return setmetatable({x = i % 17, y = i % 5, speed = 1 / i}, Body) end
function Body:pull(other)
    local dx, dy = other.x - self.x, other.y - self.y
    self.speed = self.speed + 1 / (1 + math.sqrt(dx * dx + dy * dy))
end
local bodies, lines = {}, {}
for i = 1, 1200 do bodies[i] = Body.new(i) end
for _, one in ipairs(bodies) do
    for k = 1, #bodies do one:pull(bodies[k]) end
end
for i = 1, 150000 do lines[#lines + 1] = (("item %d of many"):format(i):gsub("%a+", string.upper)) end
print(("%.3f"):format(bodies[7].speed), #table.concat(lines))
