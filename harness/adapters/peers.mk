# The adapter for gdb.

PACKAGES += gdb-multiarch
include $(wildcard arch/*/peers.mk)

PROGRAMS += $(BUILD)/adapters/gdb
$(BUILD)/adapters/gdb: $(call objects,harness/adapters/gdb/*.c harness/adapters/mappings.c) $(ARCHIVE)
	$(LINK) $(call libs,glib-2.0 libelf jansson) -lutil
$(BUILD)/obj/harness/adapters/gdb/session.o: harness/adapters/gdb/agent.py

# gdb's time grows with the square of a stack's depth, so the deepest fixture is left out.
gdb_on_corpus = --unwinder gdb --expect corpus/expectations --timeout 120 $(CHECK_FLAGS) \
	$(filter-out %/deep_recursion-static.fcr,$(sort $(wildcard $(patsubst %,corpus/%/*.fcr,$(filter-out $(UNKNOWN_TO_GDB),$(ARCHES))))))

.PHONY: second-opinion gdb-expectations
second-opinion: all ## Judge gdb on the corpus; a `doubt` questions the evidence
	@$(FRAMECHECK) check $(gdb_on_corpus)

gdb-expectations: all
	@$(MAKE) subject-expectations SUBJECTS=gdb
