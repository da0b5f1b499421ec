# The tracker suite. Its adapters count their descriptors with a close() of their own.

$(BUILD)/adapters/reference $(BUILD)/adapters/elfutils $(BUILD)/bench/bare-elfutils: \
	$(call objects,harness/adapters/kit_holdings.c)
