.PHONY: bench
bench: all $(ARCHES:%=$(BUILD)/fixtures/%/workload-libc-static) ## Measure the speed targets, side by side
	@$(PYTHON) harness/bench/bench.py $(BUILD) $(ARCHES)
