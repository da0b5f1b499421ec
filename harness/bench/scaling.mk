# Whether cost follows the work.

$(BUILD)/bench/scaling: harness/bench/scaling.c
	$(call say,CC,$<) $(CC) -O2 -pthread -o $@ $< -ldl
$(BUILD)/bench/scaling.so:
	$(call say,CC,$@) $(CC) -shared -xc -o $@ /dev/null

.PHONY: bench-scaling
BENCHES += bench-scaling
bench-scaling: all $(BUILD)/bench/scaling $(BUILD)/bench/scaling.so ## Measure what ten times the work costs
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) harness/bench/scaling.py $(BUILD)
