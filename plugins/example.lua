-- A script to copy:
--
--     ccgym run --policy script:plugins/example.lua -- clang-22 -Oz -c main.c
--
-- It follows the compiler, but also inlines a nearly free call to a function with few other callers.
function decide(features, state, info)
  if features.callee_users <= 2 and features.cost_estimate <= 25 then
    state.extra = (state.extra or 0) + 1 -- the table lasts for the episode
    return true
  end
  return info.default == 1 -- compare it: it is a number, and in Lua even 0 counts as true
end
