# The speed table. docs/testing.md explains each row.

PACKAGES += time

BARE_ELFUTILS := $(BUILD)/bench/bare-elfutils
host-programs: $(BARE_ELFUTILS)

# Its own kit comes before the archive's.
$(BARE_ELFUTILS): $(call objects,harness/bench/bare_kit.c harness/adapters/elfutils/*.c) $(ARCHIVE)
	$(LINK) -ldl

$(BUILD)/bench/workload-%: harness/bench/workload.c
	$(call need,$(firstword $($*.cc)),run 'make setup ARCHES=$*')
	$(call say,CC,$@) $($*.cc) -O2 -fasynchronous-unwind-tables -fno-pie -static -o $@ $<

BENCH_ARCHES = $(filter $(MAIN_ARCHES),$(ARCHES))

.PHONY: bench bench-speed
BENCHES += bench-speed
bench-speed: all libdw $(BARE_ELFUTILS) $(BENCH_ARCHES:%=$(BUILD)/bench/workload-%) ## Time record, check and the probes against their rivals
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) harness/bench/bench.py $(BENCH_OPTIONS) $(BUILD) $(BENCH_ARCHES)

# One at a time, so that none slows another; and a missed target keeps no table from being printed.
bench: ## Measure every speed target, side by side
	@status=0; for part in $(BENCHES); do $(MAKE) $$part || status=1; done; exit $$status
