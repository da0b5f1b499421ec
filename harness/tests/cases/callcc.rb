# Continuations that are called from shallower, equal and deeper stacks.
require "continuation"

def descend(depth, &block)
  depth.zero? ? block.call : [1].each { descend(depth - 1, &block) }
end

[[0, 3], [3, 0], [2, 2]].each do |taken, called|
  again = nil
  count = 0
  descend(taken) { callcc { |continuation| again = continuation } }
  count += 1
  descend(called) { again.call } if count < 4
end
