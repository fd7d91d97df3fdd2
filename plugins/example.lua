-- A script to copy:
--
--     ccgym run --policy script:plugins/example.lua -- clang-22 -Oz -c main.c
--
-- It follows the compiler, but also inlines a nearly free call to a function with few other callers.
function decide(features, state)
  if features.callee_users <= 2 and features.cost_estimate <= 25 then
    state.extra = (state.extra or 0) + 1 -- the table lasts for the episode
    return true
  end
  return features.inlining_default
end
