# The host programs. Everything but their main files goes into one archive, from which the linker
# takes only what a program uses: that is how the adapters come to need no GLib.

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
LIBRARIES := glib-2.0 libdw libelf libzstd zlib liblzma jansson
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral -Wno-format-truncation -Wno-missing-field-initializers $(if $(WERROR),-Werror)

# Evaluated on first use, so that `make setup` and `make help` work before anything is installed.
library_flags = $(if $(shell $(PKG_CONFIG) --exists $2 2>/dev/null && echo yes),$(shell $(PKG_CONFIG) $1 $2),\
	$(error the development files of $2 are not all installed; run 'make setup'))
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $$(call need,$$(firstword $$(CC)),run 'make setup') \
	$$(patsubst -I%,-isystem %,$$(call library_flags,--cflags,$$(LIBRARIES))))$(LIBRARY_CFLAGS)
# libbz2 comes with no file for pkg-config, and is needed only beside liblzma.
libs = $(call library_flags,--libs,$1) $(if $(filter liblzma,$1),-lbz2)

HOST_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DFRAMECHECK_VERSION='"$(VERSION)"' \
	-I. -I$(BUILD)/gen $(LIBRARY_CFLAGS) $(CPPFLAGS)
# GCC 12 stores a register set word by word to load it as one vector, which stalls the hottest loops.
HOST_CFLAGS = -fPIC -fvisibility=hidden -pthread -fno-tree-slp-vectorize $(WARNINGS) $(CFLAGS)
LINK = $(call say,LINK,$@) $(CC) $(HOST_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) -Wl,--as-needed

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard $1)))

GENERATED := $(addprefix $(BUILD)/gen/,arches.h toolchains.h commands.h)

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	$(call say,CC,$<) $(CC) $(HOST_CPPFLAGS) $(HOST_CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# $(call update,LINES) rewrites a file only if its contents change. Two makes may do so at once.
update = @mkdir -p $(@D) && new=$@.$$$$ && printf '%s\n' $1 >$$new && { cmp -s $$new $@ && rm $$new || mv $$new $@; }

.PHONY: FORCE
$(BUILD)/gen/arches.h: FORCE
	$(call update,$(patsubst %,'ARCH(%)',$(ALL_ARCHES)))
$(BUILD)/gen/toolchains.h: FORCE
	$(call update,$(foreach a,$(ALL_ARCHES),'TOOLCHAIN($a, "$($a.triple)", "$(firstword $($a.cc))", "$(call package_names,$a)")'))
$(BUILD)/gen/commands.h: FORCE
	$(call update,$(patsubst harness/cli/cmd_%.c,'COMMAND(%)',$(sort $(wildcard harness/cli/cmd_*.c))))

ARCHIVE := $(BUILD)/libharness.a
ARCHIVE_OBJECTS := $(call objects,arch/*.c arch/*/*.c generators/recorder/*/*.c \
	$(addprefix harness/,$(addsuffix /*.c,base tables modules format unwind checker subject results known report reproducer run scoring suites suites/* maintainer vectors)) \
	$(addprefix harness/adapters/,protocol.c kit.c declare.c))

$(ARCHIVE): $(ARCHIVE_OBJECTS)
	$(call say,AR,$@) rm -f $@ && $(AR) qcs $@ $^

FRAMECHECK := $(BUILD)/framecheck
PROGRAMS += $(FRAMECHECK) $(BUILD)/adapters/reference $(BUILD)/adapters/elfutils

$(FRAMECHECK): $(call objects,harness/cli/*.c) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES)) -ldl

$(BUILD)/adapters/reference: $(call objects,harness/adapters/reference.c) $(ARCHIVE)
	$(LINK) $(call libs,libelf)

$(BUILD)/adapters/elfutils: $(call objects,harness/adapters/elfutils/*.c) $(ARCHIVE)
	$(LINK) -ldl
