# The adapters for libunwind and gdb.

PACKAGES += gdb-multiarch
include $(wildcard arch/*/peers.mk)

PROGRAMS += $(BUILD)/adapters/gdb
$(BUILD)/adapters/gdb: $(call objects,harness/adapters/gdb/*.c harness/adapters/mappings.c) $(ARCHIVE)
	$(LINK) $(call libs,glib-2.0 libelf jansson) -lutil
$(BUILD)/obj/harness/adapters/gdb/session.o: harness/adapters/gdb/agent.py

ifneq ($(filter $(LIBUNWIND_HOSTS:%=%-%),$(or $(shell $(CC) -dumpmachine 2>/dev/null),$(NATIVE_ARCH)-)),)
PACKAGES += libunwind-dev
PROGRAMS += $(if $(shell $(PKG_CONFIG) --exists libunwind-generic 2>/dev/null && echo yes),$(BUILD)/adapters/libunwind)
endif
$(BUILD)/adapters/libunwind: $(call objects,harness/adapters/libunwind.c harness/adapters/mappings.c) $(ARCHIVE)
	$(LINK) $(call libs,glib-2.0 libelf libunwind-generic)

# gdb's time grows with the square of a stack's depth, so the deepest fixture is left out.
# So is vector_frame: the adapter does not give gdb riscv's vlenb.
gdb_on_corpus = --unwinder gdb --expect corpus/expectations --timeout 120 $(CHECK_FLAGS) \
	$(filter-out %/deep_recursion-static.fcr %/vector_frame-static.fcr,$(sort $(wildcard $(patsubst %,corpus/%/*.fcr,$(filter-out $(UNKNOWN_TO_GDB),$(ARCHES))))))

.PHONY: second-opinion gdb-expectations
second-opinion: all ## Judge gdb on the corpus; a `doubt` questions the evidence
	@$(FRAMECHECK) check $(gdb_on_corpus)

gdb-expectations: all ## Rewrite gdb's expectations
	@$(FRAMECHECK) expect $(gdb_on_corpus)
