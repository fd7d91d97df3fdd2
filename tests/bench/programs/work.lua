-- Strings, tables, closures and arithmetic.
local words, sum = {}, 0
for i = 1, 300000 do words[i] = ("%x"):format(i * 7919 % 100003) end
table.sort(words)
for word in table.concat(words, " "):gmatch("%x+") do sum = sum + tonumber(word, 16) end
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
print(sum, fib(31), words[1234])
