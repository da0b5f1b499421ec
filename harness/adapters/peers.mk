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
