# What the native engine costs.

$(BUILD)/bench/stepping: harness/bench/stepping.c
	$(call say,CC,$<) $(CC) -O2 -o $@ $<

.PHONY: bench-native
BENCHES += bench-native
bench-native: all $(BUILD)/bench/stepping
	@: $(call need,openssl,install openssl)
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) harness/bench/stepping.py $(BUILD)
