"""Greenlets that take turns on one stack, from equal and from different depths."""
import greenlet


def descend(depth):
    # map() puts frames of C between those of Python.
    return list(map(descend, [depth - 1])) if depth else main.switch()


def worker(depth):
    for turn in range(4):
        descend(depth + turn % 2)


main = greenlet.getcurrent()
workers = [greenlet.greenlet(lambda depth=depth: worker(depth)) for depth in (0, 0, 2, 5)]
while not all(each.dead for each in workers):
    for each in workers:
        each.switch()
