# The malformed suite, the mutating fuzzer and the reproducers.

$(BUILD)/obj/harness/reproducer/reproducer.o: harness/reproducer/reproducer.c.in

# Of the recordings that the gate asks the cases of, and those in which a whole sample leaks.
.PHONY: malformed-expectations
malformed-expectations: all libdw ## Rewrite the pins of the malformed and tracker suites for elfutils 0.196
	@$(FRAMECHECK) expect --expect corpus/expectations --case '*' --no-probes $(addprefix --unwinder=,$(LIBDW_UNWINDERS:%=%@0.196)) \
		$(wildcard corpus/*/preserved-static.fcr corpus/*/preserved-shared.fcr)
	@$(FRAMECHECK) expect --expect corpus/expectations --case scratch-caller --no-probes \
		$(addprefix --unwinder=,$(LIBDW_UNWINDERS:%=%@0.196)) $(wildcard corpus/*/preserved-debug.fcr)
	@$(FRAMECHECK) expect --expect corpus/expectations --case leak-whole --no-probes \
		$(addprefix --unwinder=,elfutils@0.196 elfutils-perf@0.196) $(wildcard corpus/*/cfi_operations-*.fcr)

# These suites make thousands of inputs of each recording, so one recording of each target is enough.
# A report in another format is the replay suite's alone, and keeps standard output to itself.
.PHONY: suites
suites: all libdw ## Run the malformed and tracker suites on the reference and the newest libdw
	@$(FRAMECHECK) check --expect corpus/expectations --case '*' $(addprefix --unwinder=,reference $(LIBDW_UNWINDERS)) \
		$(ARCHES:%=corpus/%/preserved-static.fcr) $(if $(findstring --format,$(CHECK_FLAGS)),>&2)
