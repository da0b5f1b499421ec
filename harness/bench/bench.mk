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

.PHONY: bench
bench: all libdw $(BARE_ELFUTILS) $(BENCH_ARCHES:%=$(BUILD)/bench/workload-%) ## Measure the speed targets, side by side
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) harness/bench/bench.py $(BENCH_OPTIONS) $(BUILD) $(BENCH_ARCHES)
