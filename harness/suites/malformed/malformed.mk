# The malformed suite, the mutating fuzzer and the reproducers.

$(BUILD)/obj/harness/report/reproducer.o: harness/report/reproducer.c.in

.PHONY: malformed-expectations
malformed-expectations: all libdw ## Rewrite the malformed suite's pins for elfutils
	@$(FRAMECHECK) expect --suite malformed --expect corpus/expectations \
		$(addprefix --unwinder=,elfutils@0.194 elfutils@0.196 elfutils-perf@0.196) corpus/x86_64/preserved-static.fcr
