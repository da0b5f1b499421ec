-- Recursion in a coroutine, errors, patterns, sorting by a callback and the collector.
local function place(board, row, size)
  if row > size then return coroutine.yield(table.concat(board, ",")) end
  for column = 1, size do
    local free = true
    for above = 1, row - 1 do
      free = free and board[above] ~= column and math.abs(board[above] - column) ~= row - above
    end
    if free then board[row] = column; place(board, row + 1, size) end
  end
end
local words = {}
for board in coroutine.wrap(function() place({}, 1, 7) end) do
  for turn = 1, 20 do
    words[#words + 1] = string.format("%s:%.3f", board, math.log(turn)):gsub("%d", function(digit) return digit + turn end)
    pcall(error, { turn })
  end
end
table.sort(words, function(a, b) return a > b end)
collectgarbage()
print(#words)
