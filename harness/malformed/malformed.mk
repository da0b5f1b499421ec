# The malformed suite, the mutating fuzzer and the reproducers.

$(ARCHIVE): $(call objects,harness/malformed/*.c)
