# The malformed suite, the mutating fuzzer and the reproducers.

$(BUILD)/obj/harness/reproducer/reproducer.o: harness/reproducer/reproducer.c.in

.PHONY: malformed-expectations
malformed-expectations: all libdw ## Rewrite the malformed suite's pins for elfutils
	@$(FRAMECHECK) expect --suite malformed --expect corpus/expectations \
		$(addprefix --unwinder=,elfutils@0.194 elfutils@0.196 elfutils-perf@0.196) corpus/x86_64/preserved-static.fcr

# These suites make thousands of inputs of each recording, so one recording of each target is enough.
# A report in another format is the replay suite's alone, and keeps standard output to itself.
.PHONY: suites
suites: all libdw ## Run the malformed and tracker suites on the reference and the newest libdw
	@$(FRAMECHECK) check --expect corpus/expectations --case '*' $(addprefix --unwinder=,reference $(LIBDW_UNWINDERS)) \
		$(ARCHES:%=corpus/%/preserved-static.fcr) $(if $(findstring --format,$(CHECK_FLAGS)),>&2)
