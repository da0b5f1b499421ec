# The tracker suite. Its adapters count their descriptors with a close() of their own. Neither
# that nor the crash handler may be in the archive, from which framecheck would take them too.

$(BUILD)/adapters/reference $(BUILD)/adapters/elfutils $(BUILD)/bench/bare-elfutils: \
	$(call objects,harness/adapters/kit_holdings.c harness/adapters/kit_backtrace.c)
