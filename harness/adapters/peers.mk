# The adapters for libunwind and gdb.

PACKAGES += gdb-multiarch
include $(wildcard arch/*/peers.mk)

PROGRAMS += $(BUILD)/adapters/gdb
$(BUILD)/adapters/gdb: $(call objects,harness/adapters/gdb/*.c harness/adapters/mappings.c) $(ARCHIVE)
	$(LINK) $(call libs,glib-2.0 libelf jansson) -lutil
$(BUILD)/obj/harness/adapters/gdb/session.o: harness/adapters/gdb/agent.py

ifneq ($(filter $(LIBUNWIND_HOSTS:%=%-%),$(shell $(CC) -dumpmachine 2>/dev/null)),)
PACKAGES += libunwind-dev
PROGRAMS += $(if $(shell $(PKG_CONFIG) --exists libunwind-generic 2>/dev/null && echo yes),$(BUILD)/adapters/libunwind)
endif
$(BUILD)/adapters/libunwind: $(call objects,harness/adapters/libunwind.c harness/adapters/mappings.c) $(ARCHIVE)
	$(LINK) $(call libs,glib-2.0 libelf libunwind-generic)

# gdb is slow, so it gets a seeded part of each target's corpus. The pins are of that part alone.
# Its time grows with the square of a stack's depth, so the deepest fixture is left out.
GDB_LIMIT ?= 200
GDB_ARCHES = $(filter-out $(UNKNOWN_TO_GDB),$(ARCHES))
gdb_on_corpus = --unwinder gdb --expect corpus/expectations --timeout 120 --limit $(GDB_LIMIT) $(CHECK_FLAGS) \
	$$(LC_ALL=C ls corpus/$$arch/*.fcr | grep -v deep_recursion)

.PHONY: second-opinion gdb-expectations
second-opinion: all ## Judge gdb on a part of the corpus; a `doubt` questions the evidence
	@status=0; for arch in $(GDB_ARCHES); do $(FRAMECHECK) check $(gdb_on_corpus) || status=$$?; done; exit $$status

gdb-expectations: all ## Rewrite gdb's expectations for that part
	@for arch in $(GDB_ARCHES); do $(FRAMECHECK) expect $(gdb_on_corpus) || exit; done
