-- Coroutines and errors, both of which Lua builds on longjmp; strings, sorting and the collector.
local primes = coroutine.wrap(function()
  local composite = {}
  for n = 2, 5000 do
    if not composite[n] then
      coroutine.yield(n)
      for multiple = n * n, 5000, n do composite[multiple] = true end
    end
  end
end)
local words, failures = {}, 0
for prime in primes do
  words[#words + 1] = string.format("%x:%.3f", prime, math.log(prime)):gsub("%d", "<%0>")
  if not pcall(function() if prime % 4 == 1 then error({ prime }) end end) then failures = failures + 1 end
end
table.sort(words, function(a, b) return a > b end)
collectgarbage()
print(#words, failures, #table.concat(words), load("return 6 * 7")())
